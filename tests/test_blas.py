"""One worker uses one core, and the user's own BLAS is left as it was."""

import os
import threading

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import sspx


def threads():
    return {library.num_threads for library in ThreadpoolController().select(user_api="blas").lib_controllers}


@pytest.fixture(autouse=True)
def three_threads():
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    if {(library.internal_api, library.threading_layer) for library in libraries} != {("openblas", "pthreads")}:
        pytest.skip("these tests are about the OpenBLAS of NumPy's wheels")
    with threadpool_limits(3, "blas"):
        libraries[0].clear_controlling_thread()  # as if the environment had set the number
        yield


@pytest.fixture
def another_thread():
    """One that is inside a block until this function is called."""
    entered, leave = threading.Event(), threading.Event()

    @sspx.serial_blas()
    def wait():
        entered.set()
        leave.wait()

    def finish():
        leave.set()
        thread.join()

    thread = threading.Thread(target=wait)
    thread.start()
    entered.wait()
    yield finish
    finish()


def test_the_setting_comes_back_after_an_error():
    with pytest.raises(ZeroDivisionError):
        sspx.serial_blas()(lambda: 1 / (threads() != {1}))()
    assert threads() == {3}


def test_blocks_that_overlap_hold_until_the_last_has_ended(another_thread):
    assert threads() == {1}
    with sspx.serial_blas():
        another_thread()
        assert threads() == {1}
    assert threads() == {3}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_is_not_held_by_its_parents_threads(another_thread):
    if not (child := os.fork()):
        with sspx.serial_blas():
            inside = threads()
        os._exit((inside, threads()) != ({1}, {3}))
    assert os.waitpid(child, 0)[1] == 0
