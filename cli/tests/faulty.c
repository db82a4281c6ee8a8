// A runtime with one injected fault, selected by a macro. The real runtime handles all other calls.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <objc/runtime.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

// Keeps the real runtime among this library's dependencies.
void *runtime_dependency = (void *)objc_msg_lookup;

#if defined STALE
IMP method_setImplementation(Method method, IMP imp) { return method_getImplementation(method); }
#elif defined LOST_ADD
BOOL class_addMethod(Class cls, SEL name, IMP imp, const char *types) {
    return !strcmp(sel_getName(name), "added1") || REAL(class_addMethod)(cls, name, imp, types);
}
#elif defined POLLING
static _Atomic int is_locked;
int objc_sync_enter(id object) {
    while (__c11_atomic_exchange(&is_locked, 1, __ATOMIC_ACQUIRE)) usleep(1000);
    return 0;
}
int objc_sync_exit(id object) {
    is_locked = 0;
    return 0;
}
#else
void method_exchangeImplementations(Method a, Method b) {
#if defined TORN
    IMP first = method_setImplementation(a, method_getImplementation(b));
    usleep(1000);
    method_setImplementation(b, first);
#elif defined CRASH
    raise(SIGKILL);
#elif defined HANG
    pause();
#elif defined LEAK
    static void *volatile leaked;
    leaked = memset(malloc(4096), 1, 4096);
    usleep(100);
    REAL(method_exchangeImplementations)(a, b);
#endif
}
#endif
