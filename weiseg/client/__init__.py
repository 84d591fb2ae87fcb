"""Typed clients of the three services, blocking and asyncio. They raise the errors of `weiseg.errors`."""

DEFAULT_SERVER = "127.0.0.1:50051"
