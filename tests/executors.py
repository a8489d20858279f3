from concurrent.futures import Executor, Future


class Packing(Executor):
    """Runs tasks at once. As it is no thread pool, they are packed as for another process."""

    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future
