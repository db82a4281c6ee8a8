//! Changes to classes at run time.

use std::any::TypeId;
use std::ffi::CString;
use std::fmt;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{self, MethodBody};
use super::error::to_c_name;
use super::value::{Family, ValueKind};
use super::{Arguments, ErrorKind, Message, Next, Outcome, Result, Returned, Target, Value};
use crate::class::patch::{self, Action, Body, Step};
use crate::class::thunk::{self, OwnedClosure};
use crate::class::{Class, ClassError, MethodDisplayName, Protocol, Requirement, RuntimeLockGuard};
use crate::process;
use crate::selector::Sel;
use crate::sync::hazard;

/// Selectors that the runtime sends with fixed signatures and semantics.
const RESERVED: &[&str] = &[
    ".cxx_construct",
    ".cxx_destruct",
    "_ARCCompatibleAutoreleasePool",
    "_ARCCompliantRetainRelease",
    "_TrivialAllocInit",
    "alloc",
    "allocWithZone:",
    "autorelease",
    "dealloc",
    "doesNotRecognizeSelector:",
    "forwardingTargetForSelector:",
    "initialize",
    "load",
    "release",
    "resolveClassMethod:",
    "resolveInstanceMethod:",
    "retain",
    "retainWeakReference",
];

/// A set of changes to any number of classes that is applied atomically.
///
/// A patch that only adds members is equivalent to an Objective-C category.
///
/// ```
/// use hotsend::{Class, Message, Patch};
///
/// static PRICE: Message<u32, u32> = Message::new("priceOf:");
/// let shop = Class::define::<()>("PatchedShop").method(&PRICE, |_, count| count * 10).register()?;
/// let till = shop.create(())?;
///
/// let sale = Patch::new().wrap(shop, &PRICE, |_, next, count| Ok(next.call(count)? / 2)).commit()?;
/// assert_eq!(till.send(&PRICE, 4)?, 20);
///
/// sale.revert().wait();
/// assert_eq!(till.send(&PRICE, 4)?, 40);
/// # Ok::<(), hotsend::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a patch does nothing until it is committed"]
pub struct Patch {
    pub(super) changes: patch::Patch,
    /// The first error from a builder method. `commit` returns it.
    pub(super) first_error: Option<super::Error>,
}

impl Patch {
    /// Creates an empty patch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a method that `class` does not define itself. It may override an inherited method.
    pub fn add<X: Target, A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        class: X,
        message: &Message<A, R>,
        body: impl for<'a> Fn(X::This<'a>, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        self.push_method::<X, A, R, O>(class.get_class_and_offset(), Action::Add, message, body)
    }

    /// Replaces a method, for this class and its subclasses only, even if it is inherited.
    pub fn replace<X: Target, A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        class: X,
        message: &Message<A, R>,
        body: impl for<'a> Fn(X::This<'a>, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        self.push_method::<X, A, R, O>(class.get_class_and_offset(), Action::Replace, message, body)
    }

    /// Like [`Patch::replace`], with a `body` that can call the next implementation.
    pub fn wrap<X: Target, A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        class: X,
        message: &Message<A, R>,
        body: impl for<'a> Fn(X::This<'a>, Next<'a, A, R>, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        self.push_wrapper::<X, A, R, O>(class.get_class_and_offset(), message, body)
    }

    /// Adds a read-only property, with its getter.
    pub fn getter<X: Target, V: Value, O: Outcome<V>>(
        self,
        class: X,
        name: &str,
        get: impl for<'a> Fn(X::This<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        self.push_property_with_getter::<X, V, O>(class.get_class_and_offset(), name, ",R", get)
    }

    /// Adds a property, with its getter and its setter, which is `setName:` for `name`.
    pub fn property<X: Target, V: Value, O: Outcome<V>, P: Outcome<()>>(
        self,
        class: X,
        name: &str,
        get: impl for<'a> Fn(X::This<'a>) -> O + Send + Sync + 'static,
        set: impl for<'a> Fn(X::This<'a>, V::Ref<'a>) -> P + Send + Sync + 'static,
    ) -> Self {
        self.push_property_with_accessors::<X, V, O, P>(
            class.get_class_and_offset(),
            name,
            get,
            set,
        )
    }

    /// Makes `class` adopt `protocol`.
    pub fn adopt(mut self, class: impl Target, protocol: &'static Protocol) -> Self {
        self.changes
            .protocols
            .push((class.get_class_and_offset().0.non_meta(), protocol));
        self
    }

    /// Applies all changes atomically. On error, applies none.
    pub fn commit(self) -> Result<Applied> {
        // The closures of a rejected patch are dropped after the lock is released (P5).
        let changes = self.into_changes()?;
        let mut writer = process::lock_runtime();
        validate_changes(&writer, &changes)?;
        Ok(Applied(Some(writer.apply_patch(changes, |_, _| {}))))
    }

    pub(super) fn into_changes(self) -> Result<patch::Patch> {
        self.first_error.map_or(Ok(self.changes), Err)
    }

    pub(super) fn record_error(mut self, error: super::Error) -> Self {
        self.first_error.get_or_insert(error);
        self
    }

    pub(super) fn push_method<X: Target, A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        target: (Class, usize),
        action: Action,
        message: &Message<A, R>,
        body: impl for<'a> Fn(X::This<'a>, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        self.push_step::<X, A, R>(target, action, message, move |receiver, _, arguments| {
            body(receiver, arguments).into_result()
        })
    }

    pub(super) fn push_wrapper<X: Target, A: Arguments, R: Returned, O: Outcome<R>>(
        self,
        target: (Class, usize),
        message: &Message<A, R>,
        body: impl for<'a> Fn(X::This<'a>, Next<'a, A, R>, A::Refs<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        self.push_step::<X, A, R>(
            target,
            Action::Wrap,
            message,
            move |receiver, next, arguments| body(receiver, next, arguments).into_result(),
        )
    }

    fn push_step<X: Target, A: Arguments, R: Returned>(
        mut self,
        (class, offset): (Class, usize),
        action: Action,
        message: &Message<A, R>,
        code: impl MethodBody<X, A, R>,
    ) -> Self {
        if let Err(error) = reject_reserved_selector(message) {
            return self.record_error(error);
        }
        message.record_definition();
        let body = body::create_body::<X, A, R, _>(code, offset, action == Action::Wrap);
        self.changes.steps.push(Step {
            class,
            sel: message.to_typed_sel(),
            action,
            body,
            allows_foreign: message.allows_foreign(),
        });
        self
    }

    pub(super) fn push_property_with_getter<X: Target, V: Value, O: Outcome<V>>(
        mut self,
        target: (Class, usize),
        name: &str,
        attributes: &str,
        get: impl for<'a> Fn(X::This<'a>) -> O + Send + Sync + 'static,
    ) -> Self {
        let (message, name) = match Message::<(), V>::named(name)
            .and_then(|message| Ok((message, to_c_name(name)?)))
        {
            Ok(message_and_name) => message_and_name,
            Err(error) => return self.record_error(error),
        };
        let mut attribute_string = String::from("T");
        <V as Value>::encode(&mut attribute_string);
        if TypeId::of::<V>() == TypeId::of::<u8>() {
            // `bool` has the same encoding.
            attribute_string += ",\"byte\"";
        }
        let attribute_string =
            CString::new(attribute_string + attributes).expect("encodings have no NUL");
        self.changes
            .properties
            .push((target.0, name.into(), attribute_string.into()));
        self.push_method::<X, (), V, O>(target, Action::Add, &message, move |receiver, ()| {
            get(receiver)
        })
    }

    pub(super) fn push_property_with_accessors<
        X: Target,
        V: Value,
        O: Outcome<V>,
        P: Outcome<()>,
    >(
        self,
        target: (Class, usize),
        name: &str,
        get: impl for<'a> Fn(X::This<'a>) -> O + Send + Sync + 'static,
        set: impl for<'a> Fn(X::This<'a>, V::Ref<'a>) -> P + Send + Sync + 'static,
    ) -> Self {
        let attributes = if <V as Value>::VALUE_KIND == ValueKind::Object {
            ",&"
        } else {
            ""
        };
        let patch = self.push_property_with_getter::<X, V, O>(target, name, attributes, get);
        let (first, rest) = name.split_at_checked(1).unwrap_or(("", name));
        match Message::<V>::named(&format!("set{}{rest}:", first.to_ascii_uppercase())) {
            Ok(message) => patch.push_method::<X, V, (), P>(target, Action::Add, &message, set),
            Err(error) => patch.record_error(error),
        }
    }
}

/// Validates the steps, and checks that each class will implement the required methods of its new
/// protocols.
pub(super) fn validate_changes(writer: &RuntimeLockGuard, changes: &patch::Patch) -> Result<()> {
    writer.validate_patch(changes)?;
    if changes.protocols.is_empty() {
        return Ok(());
    }
    let planned = |step: &Step| ((step.class, step.sel), step.sel);
    let planned: FxHashMap<_, _> = changes.steps.iter().map(planned).collect();
    let (mut protocols, mut visited) = (changes.protocols.clone(), FxHashSet::default());
    while let Some((class, protocol)) = protocols.pop() {
        if visited.insert((class, std::ptr::from_ref(protocol))) {
            protocols.extend(protocol.adopted().map(|adopted| (class, adopted)));
            check_required_methods(class, protocol, |owner, sel| {
                let find_own_sel = || Some(owner.own_method(sel)?.sel());
                planned.get(&(owner, sel)).copied().or_else(find_own_sel)
            })?;
        }
    }
    Ok(())
}

/// Checks the required methods that `protocol` itself declares. `find_typed_sel` returns the typed
/// selector of a class's own method.
fn check_required_methods(
    class: Class,
    protocol: &Protocol,
    find_typed_sel: impl Fn(Class, Sel) -> Option<Sel>,
) -> Result<()> {
    for (method_class, instance) in [(class, true), (class.meta(), false)] {
        let required = true;
        for description in protocol.methods(Requirement { required, instance }) {
            let method = MethodDisplayName(method_class, description.sel);
            let implemented_sel = method_class
                .find_in_superclass_chain(|owner| find_typed_sel(owner, description.sel));
            let implemented_sel = implemented_sel.ok_or_else(|| ErrorKind::Incomplete {
                class: class.to_string(),
                protocol: protocol.name().to_string_lossy().into(),
                method: method.to_string(),
            })?;
            let [expected, actual] =
                [description.sel, implemented_sel].map(|sel| sel.types().unwrap_or_default());
            if !patch::are_signatures_compatible(expected, actual) {
                return Err(ClassError::from_signature_mismatch(method, expected, actual).into());
            }
        }
    }
    Ok(())
}

fn reject_reserved_selector<A: Arguments, R: Returned>(message: &Message<A, R>) -> Result<()> {
    let name = message.sel().to_string();
    if !message.allows_foreign() && RESERVED.contains(&&*name) {
        Err(ErrorKind::Reserved(name).into())
    } else {
        Ok(())
    }
}

impl fmt::Debug for Patch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_step = |format_step: &Step| {
            format!(
                "{:?} {}",
                format_step.action,
                MethodDisplayName(format_step.class, format_step.sel)
            )
        };
        f.debug_list()
            .entries(self.changes.steps.iter().map(format_step))
            .finish()
    }
}

/// An applied patch. Dropping this handle makes the patch permanent.
pub struct Applied(pub(super) Option<patch::Applied>);

impl Applied {
    /// Reverts the patch atomically, regardless of the patches that were applied after it.
    pub fn revert(mut self) -> Retired {
        self.finish_patch(RuntimeLockGuard::revert_patch)
    }

    /// Makes the patch permanent. The closures that it replaced become unreachable and are dropped.
    pub fn keep(mut self) -> Retired {
        self.finish_patch(RuntimeLockGuard::make_permanent)
    }

    fn finish_patch(
        &mut self,
        operation: fn(&mut RuntimeLockGuard, patch::Applied) -> Vec<OwnedClosure>,
    ) -> Retired {
        let unlinked = self
            .0
            .take()
            .map(|applied| operation(&mut RuntimeLockGuard::lock(), applied));
        Retired::new(unlinked.unwrap_or_default())
    }
}

impl Drop for Applied {
    fn drop(&mut self) {
        if self.0.is_some() {
            self.finish_patch(RuntimeLockGuard::make_permanent);
        }
    }
}

impl fmt::Debug for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Applied")
            .field(&self.0.as_ref().map_or(&[][..], patch::Applied::methods))
            .finish()
    }
}

/// The closures and plug-in methods that no new call can reach.
///
/// Each closure is dropped when its last running call returns, on that call's thread, whether or
/// not any thread calls `wait`. Calls are tracked for every method of a patch until it is made
/// permanent, and afterwards only for wrapper closures and closures with captures.
#[derive(Debug)]
pub struct Retired(Receiver<()>);

impl Retired {
    /// Retires `closures`. The caller must hold no lock.
    pub(crate) fn new(closures: Vec<OwnedClosure>) -> Self {
        // Nothing is sent: the channel disconnects when the last sender is dropped.
        let (drop_notifier, all_dropped) = crossbeam_channel::bounded(0);
        thunk::retire_closures(closures, drop_notifier);
        Self(all_dropped)
    }

    /// Blocks until their last calls have returned, and all closures are dropped. Deadlocks if
    /// called from one of those calls.
    pub fn wait(&self) {
        let _ = self.collect_and_get_receiver().recv();
    }

    /// Blocks for at most `timeout`. Returns `true` if [`Retired::wait`] would not block.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.collect_and_get_receiver().recv_timeout(timeout) == Err(RecvTimeoutError::Disconnected)
    }

    fn collect_and_get_receiver(&self) -> &Receiver<()> {
        // In a forked child, the thread that would have dropped a closure may no longer exist.
        hazard::collect_retired();
        &self.0
    }
}

impl Class {
    /// Swaps two of the class's own methods, as `method_exchangeImplementations` does.
    /// For class methods, call it on [`Class::meta`].
    pub fn exchange<A: Arguments, R: Returned>(
        self,
        first: &Message<A, R>,
        second: &Message<A, R>,
    ) -> Result<()> {
        reject_reserved_selector(first).and(reject_reserved_selector(second))?;
        let sels = [first, second].map(Message::to_typed_sel);
        let [first_family, second_family]: [Family; 2] = sels.map(|sel| R::get_family(|| sel));
        if first_family != second_family {
            let problem = format!(
                "its method family (result ownership) differs from that of {}",
                sels[1]
            );
            return Err(ErrorKind::BadArguments {
                method: MethodDisplayName(self, sels[0]).to_string(),
                problem,
            }
            .into());
        }
        let mut writer = process::lock_runtime();
        let find_own_method = |sel: Sel| {
            self.own_method(sel)
                .ok_or_else(|| ClassError::NoSuchMethod(MethodDisplayName(self, sel).to_string()))
        };
        let methods = [find_own_method(sels[0])?, find_own_method(sels[1])?];
        let allows_foreign = first.allows_foreign() && second.allows_foreign();
        let create_step = |(sel, method): (Sel, &crate::class::Method)| Step {
            class: self,
            sel,
            action: Action::Replace,
            body: Body::Code(method.imp()),
            allows_foreign,
        };
        writer.validate_patch(&patch::Patch {
            steps: sels.into_iter().zip(methods).map(create_step).collect(),
            ..Default::default()
        })?;
        first.record_exchange(second);
        writer.exchange_imps(methods[0], methods[1]);
        Ok(())
    }
}
