"""The signals that ask a server to stop."""

import asyncio
import signal


def stop_on_signals(stopping: asyncio.Event) -> None:
    """Sets `stopping` on Ctrl-C, SIGTERM, or the closing of the terminal unless `nohup` is in use."""
    loop = asyncio.get_running_loop()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if (hangup := getattr(signal, "SIGHUP", None)) and signal.getsignal(hangup) != signal.SIG_IGN:
        numbers.append(hangup)
    for number in numbers:
        try:
            loop.add_signal_handler(number, stopping.set)
        except NotImplementedError:  # Windows
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
