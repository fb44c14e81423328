# yaml-language-server: $schema=./config.schema.json
# Every key is optional, and the environment can override each: WORKAHOLIC_FRONT_PORT=8008.
front:
  # To serve other machines, set a password or a token, and remove the host.
  host: 127.0.0.1
  port: 8007
  # password: "<insert_a_long_random_password>"

  # A token grants only its scopes (submit, read, work, admin) for its tasks.
  # tokens:
  #   - {name: ci, secret: "<insert_a_long_random_secret>", scopes: [submit], tasks: [echo]}
  # allow: [127.0.0.1, 10.0.0.0/8]
  # trusted_proxies: [127.0.0.1]
  # tls: {cert: cert.pem, key: key.pem}

redis:
  # If no server is configured, `workaholic up` runs a private one in .workaholic/.
  # url: redis://127.0.0.1:6379/0

  # Seconds that a ticket is kept after its job finishes; -1 keeps it indefinitely.
  ticket_ttl: 86400

# The number of concurrent jobs. The default is one per CPU.
worker:
  number: 4
