//! `hotsend.h`.

use std::ffi::{CString, c_char};
use std::path::Path;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::time::Duration;

use super::selector::intern_typed_selector;
use super::{CStrArg, to_nullable_c_str};
use crate::api::Retired;
use crate::class::patch::{Action, Applied, Body, Patch, Step};
use crate::class::thunk;
use crate::class::{Class, Imp, RuntimeLockGuard};
use crate::load::plugin;
use crate::process;
use crate::selector::Sel;
use crate::sync::{Relaxed, Release};

/// The variable in which a wrapper receives the next IMP in the chain.
type NextImpSlot = Option<&'static AtomicPtr<()>>;

/// `hotsend_patch`. It retains its changes, so that it can be committed again.
#[derive(Default)]
struct PatchHandle {
    methods: Vec<(Class, Sel, Action, Imp, NextImpSlot)>,
    plugin: Option<CString>,
    applied: Option<Applied>,
    /// The calls that were running at each revert, unless they are known to have returned.
    reverts: Vec<Retired>,
    /// The first invalid argument, which makes every commit fail.
    argument_error: Option<String>,
    error: Option<CString>,
}

impl PatchHandle {
    fn push_change(
        &mut self,
        action: Action,
        method: (Option<Class>, Option<Sel>, Option<Imp>),
        types: CStrArg<'_>,
        next_imp_slot: NextImpSlot,
    ) {
        let missing = match method {
            (None, ..) => "class",
            (_, None, _) => "selector",
            (.., None) => "implementation",
            _ if action == Action::Wrap && next_imp_slot.is_none() => {
                "variable to receive the next implementation"
            }
            (Some(class), Some(sel), Some(imp)) => {
                return self.methods.push((
                    class,
                    intern_typed_selector(sel, types),
                    action,
                    imp,
                    next_imp_slot,
                ));
            }
        };
        let sel = method
            .1
            .map(|sel| format!(", to {sel},"))
            .unwrap_or_default();
        self.argument_error.get_or_insert(format!(
            "change {}{sel} has no {missing}",
            self.methods.len() + 1
        ));
    }

    /// # Safety
    ///
    /// Each IMP matches its method's signature, and the plug-in, if any, is safe to load and run.
    unsafe fn commit(&mut self) -> Result<(), String> {
        if self.applied.is_some() {
            return Err("the patch is already committed".into());
        }
        self.argument_error.clone().map_or(Ok(()), Err)?;
        if let Some(path) = &self.plugin {
            if !self.methods.is_empty() {
                return Err("a patch created from a plug-in cannot contain other changes".into());
            }
            let path: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(path.to_bytes());
            // SAFETY: the caller guarantees that the library at `path` is safe to load and run.
            let load_result = unsafe { plugin::open(Path::new(path)) };
            self.applied = Some(
                load_result
                    .map_err(|reason| {
                        format!("cannot load the plug-in {}: {reason}", path.display())
                    })?
                    .0,
            );
            return Ok(());
        }
        let step = |&(class, sel, action, imp, _)| Step {
            class,
            sel,
            action,
            body: Body::from_compiled_code(imp),
            allows_foreign: true,
        };
        let patch = Patch {
            steps: self.methods.iter().map(step).collect(),
            ..Patch::default()
        };
        let mut writer = process::lock_runtime();
        writer
            .validate_patch(&patch)
            .map_err(|error| error.to_string())?;
        self.applied = Some(writer.apply_patch(patch, |index, imp| {
            let (slot, imp) = (
                self.methods[index]
                    .4
                    .expect("`push_change` requires a `next_imp_slot` for a wrapper"),
                ptr::with_exposed_provenance_mut(imp.address()),
            );
            // Calls from an earlier commit may be reading `slot`, in which case it already holds `imp`.
            if slot.load(Relaxed) != imp {
                // ORDERING: the transaction commit that follows publishes this store.
                slot.store(imp, Release);
            }
        }));
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_create() -> Box<PatchHandle> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_create_from_plugin(path: CStrArg<'_>) -> Box<PatchHandle> {
    let argument_error = path
        .get()
        .is_none()
        .then(|| "the plug-in's `path` is NULL".into());
    Box::new(PatchHandle {
        plugin: path.get().map(Into::into),
        argument_error,
        ..PatchHandle::default()
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_add(
    patch: Option<&mut PatchHandle>,
    class: Option<Class>,
    sel: Option<Sel>,
    imp: Option<Imp>,
    types: CStrArg<'_>,
) {
    patch
        .into_iter()
        .for_each(|patch| patch.push_change(Action::Add, (class, sel, imp), types, None));
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_replace(
    patch: Option<&mut PatchHandle>,
    class: Option<Class>,
    sel: Option<Sel>,
    imp: Option<Imp>,
    types: CStrArg<'_>,
) {
    patch
        .into_iter()
        .for_each(|patch| patch.push_change(Action::Replace, (class, sel, imp), types, None));
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_wrap(
    patch: Option<&mut PatchHandle>,
    class: Option<Class>,
    sel: Option<Sel>,
    imp: Option<Imp>,
    types: CStrArg<'_>,
    next_imp_slot: NextImpSlot,
) {
    patch
        .into_iter()
        .for_each(|patch| patch.push_change(Action::Wrap, (class, sel, imp), types, next_imp_slot));
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn hotsend_patch_commit(patch: Option<&mut PatchHandle>) -> bool {
    patch.is_some_and(|patch| {
        // SAFETY: the C caller guarantees that the IMPs match their methods' signatures, and that
        // any plug-in is safe to run.
        let error = unsafe { patch.commit() }.err();
        patch.error = error.map(|error| {
            CString::new(error).expect("a message built from C strings contains no NUL")
        });
        patch.error.is_none()
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_error(patch: Option<&PatchHandle>) -> *const c_char {
    patch.map_or(c"the patch is NULL".as_ptr(), |patch| {
        to_nullable_c_str(patch.error.as_deref())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_revert(patch: Option<&mut PatchHandle>) -> bool {
    let Some((applied, reverts)) =
        patch.and_then(|patch| Some((patch.applied.take()?, &mut patch.reverts)))
    else {
        return false;
    };
    let unlinked = RuntimeLockGuard::lock().revert_patch(applied);
    reverts.retain(|retired| !retired.wait_timeout(Duration::ZERO));
    reverts.push(Retired::new(unlinked));
    true
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_wait(patch: Option<&PatchHandle>) {
    patch
        .iter()
        .flat_map(|patch| &patch.reverts)
        .for_each(Retired::wait);
}

#[unsafe(no_mangle)]
extern "C" fn hotsend_patch_destroy(patch: Option<Box<PatchHandle>>) {
    let unreachable_closures = patch
        .and_then(|patch| patch.applied)
        .map(|applied| RuntimeLockGuard::lock().make_permanent(applied));
    thunk::retire_closures(unreachable_closures.unwrap_or_default(), ());
}
