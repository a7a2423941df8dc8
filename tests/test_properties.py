import threading
from concurrent.futures import ThreadPoolExecutor

import sspx


def test_two_instances_compute_a_cached_property_at_the_same_time():
    class Meeting:
        arrival = sspx.cached_property(lambda _: barrier.wait())

    barrier, meetings = threading.Barrier(2, timeout=60), [Meeting(), Meeting()]
    with ThreadPoolExecutor(2) as threads:
        arrivals = list(threads.map(lambda meeting: meeting.arrival, meetings))
    assert sorted(arrivals) == [0, 1] and [meeting.arrival for meeting in meetings] == arrivals
