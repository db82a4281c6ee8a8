// Assertions shared by the Foundation tests.
#pragma once
#import <Foundation/Foundation.h>

#include "support.h"

// The statement must raise `exception_name`, with `text` in its reason.
#define CHECK_RAISES(exception_name, text, ...)                                \
  do {                                                                         \
    @try {                                                                     \
      __VA_ARGS__;                                                             \
      FAIL("%s raised nothing", #__VA_ARGS__);                                 \
    } @catch (NSException * raised_) {                                         \
      CHECK_STR(raised_.name.UTF8String, [exception_name UTF8String]);         \
      if (!strstr(raised_.reason.UTF8String, text))                            \
        FAIL("\"%s\" is missing from: %s", text, raised_.reason.UTF8String);   \
    }                                                                          \
  } while (0)

#define CHECK_OBJECT(actual, ...)                                              \
  do {                                                                         \
    id actual_ = (actual), expected_ = (__VA_ARGS__);                          \
    if (![actual_ isEqual:expected_])                                          \
      FAIL("%s is %s, not %s", #actual, [actual_ description].UTF8String,      \
           [expected_ description].UTF8String);                                \
  } while (0)
