int get_default_side(void) { return 3; }
