// Assertions shared by the tests of the value classes.
#pragma once
#include "../foundation/raises.h"

#define CHECK_TEXT(object, expected) CHECK_STR([[(object) description] UTF8String], expected)

// Equal objects must also have equal hashes.
#define CHECK_EQUAL(actual, ...)                                               \
  do {                                                                         \
    id actual_object_ = (actual), expected_object_ = (__VA_ARGS__);            \
    CHECK_OBJECT(actual_object_, expected_object_);                            \
    CHECK_EQ([actual_object_ hash], [expected_object_ hash]);                  \
  } while (0)
