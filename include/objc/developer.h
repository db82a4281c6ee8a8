/* Class reloading during development. */
#pragma once
#include "Availability.h"

OBJC_BEGIN_DECLS

/** The behavior when an image defines a class whose name is already registered. */
enum objc_developer_mode_np {
  /** The default: logs a warning, and the name still resolves to the existing class. */
  objc_developer_mode_user,
  /**
   * If the superclasses and ivars are unchanged, atomically installs the new methods in the old
   * class. Otherwise the name resolves to the new class, and existing instances keep the old one.
   * Load each version with RTLD_LOCAL, or the old symbols interpose the new ones.
   */
  objc_developer_mode_developer
};

/** Sets the mode for images that are loaded after this call. */
void objc_setDeveloperMode_np(enum objc_developer_mode_np mode) OBJC_NONPORTABLE;

OBJC_END_DECLS
