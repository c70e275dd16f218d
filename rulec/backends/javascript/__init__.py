"""A Program as a standalone ES module, with declarations for TypeScript."""
