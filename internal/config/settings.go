package config

import "reflect"

// unlimitedRetention is the value of redis.ticket_ttl or history.retention_days that disables expiry.
const unlimitedRetention = -1

// settings is the structure of the config file, before validation. Each non-struct field is a key
// that an environment variable can override.
type settings struct {
	Schema      string `json:"$schema"`
	Environment string `json:"environment"`
	Worklist    string `json:"worklist"`
	StateDir    string `json:"state_dir"`
	Redis       struct {
		Host      string   `json:"host"`
		Port      int      `json:"port"`
		Addresses []string `json:"addresses"`
		Username  string   `json:"username"`
		Password  string   `json:"password"`
		DB        int      `json:"db"`
		URL       string   `json:"url"`
		Sentinel  struct {
			Master    string   `json:"master"`
			Addresses []string `json:"addresses"`
			Username  string   `json:"username"`
			Password  string   `json:"password"`
		} `json:"sentinel"`
		TLS struct {
			Enabled bool   `json:"enabled"`
			CA      string `json:"ca"`
			Cert    string `json:"cert"`
			Key     string `json:"key"`
		} `json:"tls"`
		TicketTTL float64 `json:"ticket_ttl"`
		MaxMemory string  `json:"max_memory"`
	} `json:"redis"`
	Front struct {
		Host           string   `json:"host"`
		Port           int      `json:"port"`
		Password       string   `json:"password"`
		Allow          []string `json:"allow"`
		TrustedProxies []string `json:"trusted_proxies"`
		Tokens         []Token  `json:"tokens"`
		TLS            TLS      `json:"tls"`
	} `json:"front"`
	Worker struct {
		Number    int     `json:"number"`
		Sleeptime float64 `json:"sleeptime"` // accepted for compatibility with 1.x, and ignored
	} `json:"worker"`
	Pools map[string]poolSettings `json:"pools"`
	Boss  struct {
		SpawnDelay         float64 `json:"spawn_delay"`
		OnTerm             string  `json:"on_term"`
		ShutdownTimeout    float64 `json:"shutdown_timeout"`
		SingleProcessGroup bool    `json:"single_process_group"`
	} `json:"boss"`
	Cluster clusterSettings `json:"cluster"`
	Bundles bundleSettings  `json:"bundles"`
	Storage storageSettings `json:"storage"`
	History historySettings `json:"history"`
	Log     struct {
		Level  string `json:"level"`
		Format string `json:"format"`
	} `json:"log"`
}

type poolSettings struct {
	Number  *int     `json:"number"`
	Runtime string   `json:"runtime"`
	Tasks   []string `json:"tasks"`
	Domain  string   `json:"domain"`
	EnvFile string   `json:"env_file"`
}

type clusterSettings struct {
	Name             string         `json:"name"`
	GlobalMaximums   map[string]int `json:"global_maximums"`
	Rebalance        bool           `json:"rebalance_cluster"`
	PresumeDeadAfter float64        `json:"presume_dead_after"`
}

// globalSettings is a global config file that has its values under the key "cluster".
type globalSettings struct {
	Schema  string          `json:"$schema"`
	Cluster clusterSettings `json:"cluster"`
}

// s3Settings holds the keys that the sections bundles and storage have in common.
type s3Settings struct {
	Endpoint  string `json:"endpoint"`
	Bucket    string `json:"bucket"`
	Prefix    string `json:"prefix"`
	Region    string `json:"region"`
	AccessKey string `json:"access_key"`
	SecretKey string `json:"secret_key"`
}

type bundleSettings struct {
	s3Settings
	CacheSize string `json:"cache_size"`
}

type storageSettings struct {
	Directory string `json:"directory"`
	s3Settings
}

type historySettings struct {
	PostgresURL   string  `json:"postgres_url"`
	RetentionDays float64 `json:"retention_days"`
}

func newDefaultSettings() settings {
	s := settings{Environment: DefaultEnvironment, Worklist: "worklist.json", StateDir: ".workaholic"}
	s.Redis.Port = defaultRedisPort
	s.Redis.TicketTTL = day.Seconds()
	s.Front.Port = 8007
	s.Boss.OnTerm = OnTermGracefulWait
	s.Cluster.PresumeDeadAfter = 30
	s.History.RetentionDays = 90
	s.Log.Level = "info"
	s.Log.Format = "text"
	return s
}

// field is a key, such as "redis.host", and the field of settings that stores its value.
type field struct {
	key   string
	value reflect.Value
}

// listFields returns the non-struct fields of section, recursively. Their keys start with prefix.
func listFields(section reflect.Value, prefix string) []field {
	var fields []field
	for structField, value := range section.Fields() {
		key := prefix + structField.Tag.Get("json")
		switch {
		case structField.Anonymous:
			fields = append(fields, listFields(value, prefix)...)
		case value.Kind() == reflect.Struct:
			fields = append(fields, listFields(value, key+".")...)
		default:
			fields = append(fields, field{key, value})
		}
	}
	return fields
}
