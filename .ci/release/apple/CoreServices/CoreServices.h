// ANGLE includes this header of Apple's SDK, and uses nothing from it.
