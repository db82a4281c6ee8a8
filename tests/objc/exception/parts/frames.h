// Functions that call `body` from a C++ or Objective-C frame, and report its events to `logger`.
#pragma once

typedef void (*Body)(void);
typedef void (*Logger)(char letter);

#ifdef __cplusplus
extern "C" {
#endif
void cxx_throw(Body unused, Logger logger);
void cxx_run_destructor(Body body, Logger logger);
void cxx_catch_all(Body body, Logger logger);
void cxx_catch_all_inside_handler(Body body, Logger logger);
void cxx_save_and_rethrow(Body body, Logger logger);
void objc_run_finally(Body body, Logger logger);
void objc_catch_object(Body body, Logger logger);
void objc_catch_all(Body body, Logger logger);
void objc_catch_all_and_rethrow(Body body, Logger logger);
void objc_box_and_rethrow(Body body, Logger logger);
#ifdef __cplusplus
}

struct LogOnDestroy {
  Logger logger;
  char letter;
  ~LogOnDestroy() { logger(letter); }
};
#endif
