/*
 * The Objective-C runtime.
 *
 * Any function may be called on any thread while other threads send messages, and each change to a
 * class is atomic.
 *
 * A function with "copy" in its name returns memory for the caller to free(). A copied array is
 * terminated by a zeroed entry, and is NULL if empty. Its length is stored in `*outCount`, unless
 * `outCount` is NULL.
 */
#pragma once

/** Indicates that the runtime provides the libobjc2 API. */
#ifndef __GNUSTEP_RUNTIME__
#define __GNUSTEP_RUNTIME__
#endif

#include "runtime-types.h"

#include "message.h"
#include "runtime-association.h"
#include "runtime-class.h"
#include "runtime-image.h"
#include "runtime-ivar.h"
#include "runtime-method.h"
#include "runtime-object.h"
#include "runtime-property.h"
#include "runtime-protocol.h"
#include "runtime-selector.h"
#include "runtime-typecodes.h"
#include "slot.h"

#ifndef GNUSTEP_LIBOBJC_NO_LEGACY
#include "runtime-deprecated.h"
#endif
