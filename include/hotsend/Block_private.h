/* The block layout under its conventional header name. Block.h explains the directory. */
#pragma once
#include <objc/blocks_private.h>
