"""A small job that prints a thumbnail's path: once if it has an argument, otherwise for each job on stdin."""
import json
import sys


def format_result(file_name):
    return json.dumps({"thumbnail": "small/" + file_name})


if len(sys.argv) > 1:
    print(format_result(sys.argv[1]))
else:
    for line in sys.stdin:
        job = json.loads(line)
        print(json.dumps({"ticket": job["ticket"], "stdout": format_result(job["argument"][0])}), flush=True)
