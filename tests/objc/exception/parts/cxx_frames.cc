#include "frames.h"
#include <exception>

void cxx_throw(Body, Logger logger) { throw LogOnDestroy{logger, 'D'}; }

void cxx_run_destructor(Body body, Logger logger) {
  LogOnDestroy local{logger, '~'};
  body();
}

void cxx_catch_all(Body body, Logger logger) {
  try {
    body();
  } catch (void *) {
    logger('!');
  } catch (const LogOnDestroy &) {
    logger('N');
  } catch (...) {
    logger('C');
  }
}

void cxx_catch_all_inside_handler(Body body, Logger logger) {
  try {
    throw 1;
  } catch (int) {
    cxx_catch_all(body, logger);
  }
}

void cxx_save_and_rethrow(Body body, Logger logger) {
  std::exception_ptr saved;
  try {
    body();
  } catch (...) {
    saved = std::current_exception();
  }
  logger('S');
  std::rethrow_exception(saved);
}
