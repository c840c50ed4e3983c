"""Relays the orders of each shard that it owns."""

import asyncio

import leasehold.aio


async def send_orders(shard: int, fencing_token: int) -> None:
    print(f"sending the orders of shard {shard}, token {fencing_token}", flush=True)


async def relay(shard: int, term: leasehold.aio.Term) -> None:
    while term.may_start(1.0):
        await send_orders(shard, fencing_token=term.token)
        await term.idle_for(0.5)


async def main() -> None:
    async with leasehold.aio.Shards("orders", count=256) as shards:
        await shards.run(relay)  # A task for each shard that this replica owns.


if __name__ == "__main__":
    asyncio.run(main())
