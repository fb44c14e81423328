"""Uses a bounded amount of memory or processes, selected by argv[1]. Every process exits by itself."""
import ctypes, json, os, signal, sys, threading, time

LIFETIME_SECONDS = 20
OBSERVATION_SECONDS = 1  # four samples
deadline = time.time() + LIFETIME_SECONDS


def allocate(megabytes):
    return b"x" * (megabytes << 20)


def record_pid():
    with open(os.environ["WORKAHOLIC_TASK"] + ".pids", "a") as file:
        file.write(f"{os.getpid()}\n")


def hold_memory(megabytes, seconds=LIFETIME_SECONDS):
    record_pid()
    data = allocate(megabytes)
    time.sleep(seconds)
    os._exit(0)


def fork_session():
    """Returns True in the child, which is in a new session."""
    if os.fork():
        return False
    os.setsid()
    return True


def exceed_memory():
    for _ in range(3):
        if fork_session():
            hold_memory(25)
    hold_memory(0)


def replace_children():
    """Four processes keep 20 children each, and replace those that are killed."""
    for _ in range(3):
        if fork_session():
            break
    record_pid()
    for index in range(60):
        if index >= 20:
            os.wait()
        if fork_session():
            hold_memory(0, max(deadline - time.time(), 0))


def exceed_while_lingering():
    if fork_session():
        hold_memory(80)


def exceed_after_job():
    if fork_session():
        os.closerange(0, 3)
        while not os.path.exists("kept.release") and time.time() < deadline:
            time.sleep(0.02)
        hold_memory(80)


def exceed_in_grace_period():
    signal.signal(signal.SIGTERM, lambda *_: hold_memory(80))
    print("ready", flush=True)
    time.sleep(LIFETIME_SECONDS)


def exceed_without_main_thread():
    threading.Thread(target=lambda: (time.sleep(0.1), hold_memory(80))).start()
    ctypes.CDLL(None).pthread_exit(None)


def share_pages():
    data = allocate(30)
    for _ in range(5):
        if fork_session():
            hold_memory(0, OBSERVATION_SECONDS)
    os.wait()


def block_in_vfork():
    """The child of posix_spawn shares the address space while it blocks on opening the FIFO."""
    os.mkfifo("fifo")
    os.system(f"(sleep {OBSERVATION_SECONDS + 0.5}; : >fifo) &")
    data = allocate(40)
    os.posix_spawn("/bin/true", ["true"], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 9, "fifo", os.O_RDONLY, 0)])


def leave_zombies():
    for _ in range(30):
        os.waitid(os.P_PID, os.posix_spawn("/bin/true", ["true"], {}), os.WEXITED | os.WNOWAIT)
    time.sleep(OBSERVATION_SECONDS)


def serve_jobs():
    for line in sys.stdin:
        job = json.loads(line)
        if job["argument"] == ["exceed"]:
            hold_memory(80)
        signal.signal(signal.SIGUSR1, lambda *_: hold_memory(80))
        print(json.dumps({"ticket": job["ticket"], "message": os.getpid()}), flush=True)


globals()[sys.argv[1]]()
