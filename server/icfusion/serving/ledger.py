"""What all of a server's processes hold at this moment, so that each limit is one for all."""

import asyncio
from collections.abc import AsyncIterator, Buffer
from contextlib import asynccontextmanager
from enum import IntEnum

_LOOK_AGAIN_S = 0.005
_CELL_BYTES = 8


class Account(IntEnum):
    QUEUED_VIEWS = 0
    """One for each request in hand, and one for each of its other views."""
    UPLOADED_BYTES = 1
    DECODED_BYTES = 2
    ENGINE_MICROSECONDS = 3
    """The mean time a view, over all engines together. Only the main process writes it."""
    CONNECTIONS = 4


class Ledger:
    """Each process writes its own cells only. So there is no lock for a killed one to hold."""

    def __init__(self, memory: Buffer | None = None, process: int = 0) -> None:
        cells = memoryview(bytearray(self.size_for(1)) if memory is None else memory).cast("q")
        self._accounts = [cells[account :: len(Account)] for account in Account]
        self._process = process
        self._first_come_first_served = asyncio.Lock()

    @staticmethod
    def size_for(processes: int) -> int:
        return processes * len(Account) * _CELL_BYTES

    def total(self, account: Account) -> int:
        return sum(self._accounts[account])

    def least_of_workers(self, account: Account) -> int:
        return min(self._accounts[account][1:])

    def set(self, account: Account, amount: int) -> None:
        self._accounts[account][self._process] = amount

    def add(self, account: Account, amount: int) -> None:
        self._accounts[account][self._process] += amount

    def take(self, account: Account, amount: int, limit: int) -> bool:
        """It adds before it looks, so that two processes cannot both get the last place."""
        self.add(account, amount)
        if not (fits := self.total(account) <= limit):
            self.add(account, -amount)
        return fits

    @asynccontextmanager
    async def holding(self, account: Account, amount: int, limit: int) -> AsyncIterator[None]:
        """Wait for room. Work larger than the whole limit runs alone."""
        amount = min(amount, limit)
        async with self._first_come_first_served:  # so that small frames cannot starve a large one
            while not self.take(account, amount, limit):
                await asyncio.sleep(_LOOK_AGAIN_S)
        try:
            yield
        finally:
            self.add(account, -amount)

    def clear(self, process: int) -> None:
        for cells in self._accounts:
            cells[process] = 0
