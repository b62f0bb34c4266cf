"""Plain functions on paths and bytes. Nothing here touches a disk or runs git."""
