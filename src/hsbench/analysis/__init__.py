"""From evidence to figures. Nothing here needs a compiler, an emulator or a device."""
