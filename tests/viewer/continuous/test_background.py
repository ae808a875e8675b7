import threading

from rltoolkit.viewer.continuous.background import Latest


def test_an_endless_job_does_not_outlive_closing():
    began = threading.Event()
    workers = []

    def job():
        workers.append(threading.current_thread())
        began.set()
        while True:
            yield None

    latest = Latest()
    latest.get("key", job, wait=False)
    assert began.wait(30)
    latest.close()
    assert not workers[0].is_alive()
