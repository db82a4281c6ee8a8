#include "frames.h"
#include "support.h"

void cxx_throw(Body, Logger logger) { throw LogOnDestroy{logger, 'D'}; }

extern "C" void mixed_catch(Body body, Logger logger) {
  try {
    LogOnDestroy local{logger, '~'};
    body();
  } catch (Root *caught) {
    logger(object_getClassName(caught)[0]);
  }
}
