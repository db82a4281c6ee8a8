//! Unwinding through Rust methods that is neither a panic nor an Objective-C exception.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use hotsend::{Class, Message};

use crate::support::compile_and_load_plugin;

const SOURCE: &str = r#"
#include <pthread.h>
#include <stdlib.h>
#include <unwind.h>

__attribute__((objc_root_class)) @interface Unwound
- (void)raiseInRust;
- (void)exitInRust;
@end

static int deleted_count;

static void delete_exception(_Unwind_Reason_Code reason, struct _Unwind_Exception *exception) {
  deleted_count++;
  free(exception);
}

static void *run_thread(void *receiver) {
  [(__bridge Unwound *)receiver exitInRust];
  return NULL;
}

@implementation Unwound (Compiled)
- (void)raiseForeign {
  struct _Unwind_Exception *exception = calloc(1, sizeof *exception);
  exception->exception_class = 1234;
  exception->exception_cleanup = delete_exception;
  _Unwind_RaiseException(exception);
}
- (int)catchForeign {
  @try { [self raiseInRust]; } @catch (id object) { return -1; } @catch (...) {}
  return deleted_count;
}
- (void)exitThread { pthread_exit((void *)7); }
- (int)joinExitingThread {
  pthread_t thread;
  void *result;
  pthread_create(&thread, NULL, run_thread, (__bridge void *)self);
  pthread_join(thread, &result);
  return (int)(long)result;
}
@end
"#;

#[test]
fn foreign_exception_and_thread_exit_pass_through_rust() {
    // SAFETY: `SOURCE` defines these methods, and only threads that may exit send `exitThread`.
    static COMPILED: ([Message; 2], [Message<(), i32>; 2]) = unsafe {
        (
            [
                Message::foreign("raiseForeign"),
                Message::foreign("exitThread"),
            ],
            [
                Message::foreign("catchForeign"),
                Message::foreign("joinExitingThread"),
            ],
        )
    };
    static DROP_COUNT: AtomicU32 = AtomicU32::new(0);
    let ([raise_foreign, exit_thread], [catch_foreign, join_exiting_thread]) = &COMPILED;
    let object = Class::define::<()>("Unwound")
        .method(&Message::<(), ()>::new("raiseInRust"), move |this, ()| {
            this.send(raise_foreign, ())
        })
        .method(&Message::<(), ()>::new("exitInRust"), move |this, ()| {
            let _guard = std::mem::DropGuard::new((), |()| _ = DROP_COUNT.fetch_add(1, SeqCst));
            // Ignoring the result does not stop the exit.
            _ = this.send(exit_thread, ());
        })
        .register()
        .unwrap()
        .create(())
        .unwrap();
    compile_and_load_plugin("unwinding", SOURCE);

    let error = object.send(raise_foreign, ()).unwrap_err();
    assert_eq!(error.to_string(), "a foreign exception was thrown");
    drop(error);
    assert_eq!(object.send(catch_foreign, ()).unwrap(), 2);

    assert_eq!(object.send(join_exiting_thread, ()).unwrap(), 7);
    assert_eq!(DROP_COUNT.load(SeqCst), 1);
    assert!(
        std::thread::spawn(move || _ = object.send(exit_thread, ()))
            .join()
            .is_err()
    );
}
