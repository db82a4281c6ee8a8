/*
 * The blocks runtime under its conventional header name. It is not directly in include/, because
 * libdispatch and libBlocksRuntime install their own Block.h there.
 */
#pragma once
#include <objc/blocks_runtime.h>
