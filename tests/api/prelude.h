/* Prepended to every library that the Rust tests compile. */
#include <objc/message.h>
#include <objc/runtime.h>

/* Declares a class that Rust defines. Its superclass does not matter to the compiler. */
#define RUST_CLASS(name)                                                                           \
  __attribute__((objc_root_class)) @interface name { Class isa; }                                  \
  +(instancetype)new;                                                                              \
  +(instancetype)alloc;                                                                            \
  -(instancetype)init;

