//! Apple-style hook chains: each hook delegates unhandled queries to the previously installed one.

use crate::class::RuntimeLockGuard;
use crate::sync::Hook;

/// A hook. If it handles the query, it stores the result and returns `true`.
pub type HookFn<Q, A> = extern "C-unwind" fn(Q, &mut A) -> bool;

pub struct ChainedHook<Q, A> {
    installed: Hook<HookFn<Q, A>>,
    /// The runtime's default implementation, which terminates the chain.
    default_hook: HookFn<Q, A>,
}

impl<Q, A: Copy> ChainedHook<Q, A> {
    pub const fn new(default_hook: HookFn<Q, A>) -> Self {
        Self {
            installed: Hook::new_null(),
            default_hook,
        }
    }

    fn head(&self) -> HookFn<Q, A> {
        self.installed.get().unwrap_or(self.default_hook)
    }

    /// Calls the chain with `query`. Returns its result, or `fallback` if no hook handles `query`.
    pub fn call(&self, query: Q, fallback: A) -> A {
        let mut result = fallback;
        if self.head()(query, &mut result) {
            result
        } else {
            fallback
        }
    }

    /// Installs `new` as the head. `*old` is set before any thread can call `new`, which reads it.
    ///
    /// # Safety
    ///
    /// `old` is null or writable.
    pub unsafe fn push(&self, new: Option<HookFn<Q, A>>, old: *mut HookFn<Q, A>) {
        let _runtime_lock = RuntimeLockGuard::lock_read_only();
        if !old.is_null() {
            // SAFETY: `old` is non-null, so the caller guarantees that it is writable.
            unsafe { old.write(self.head()) };
        }
        if new.is_some() {
            self.installed.replace(new);
        }
    }
}
