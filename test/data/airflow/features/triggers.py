import asyncio

from airflow.triggers.base import BaseTrigger, TriggerEvent


class EchoTrigger(BaseTrigger):
    def __init__(self, value):
        super().__init__()
        self.value = value

    def serialize(self):
        return "triggers.EchoTrigger", {"value": self.value}

    async def run(self):
        await asyncio.sleep(0.05)
        yield TriggerEvent(self.value)
