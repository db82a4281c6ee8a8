// Opens the libraries named in `argv`, and prints the path of the loaded runtime.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <objc/runtime.h>
#include <stdio.h>

#ifndef NAME
#define NAME Program
#endif

__attribute__((objc_root_class))
@interface NAME {
  Class isa;
}
@end
@implementation NAME
+ (const char *)runtime {
  Dl_info library;
  dladdr(dlsym(RTLD_DEFAULT, "objc_msg_lookup"), &library);
  return library.dli_fname;
}
@end

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++)
    if (!dlopen(argv[i], RTLD_NOW))
      return 1;
  puts([NAME runtime]);
  return 0;
}
