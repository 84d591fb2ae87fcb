"""Typed clients of the three services, blocking and asyncio. They raise the errors of `weiseg.errors`."""
