//! Developer mode, in which an image may redefine a class.

use std::iter;
use std::sync::atomic::AtomicBool;

use crate::class::{Category, Class, RuntimeLockGuard};
use crate::sync::Relaxed;

/// Publishes no data, so all accesses are Relaxed.
static DEVELOPER_MODE: AtomicBool = AtomicBool::new(false);

pub fn set_developer_mode(is_enabled: bool) {
    DEVELOPER_MODE.store(is_enabled, Relaxed);
}

pub(super) fn is_allowed() -> bool {
    DEVELOPER_MODE.load(Relaxed)
}

/// Redefines the class that already has the name of `new`.
///
/// If the instance layouts match, `members` are attached to the old class atomically. Otherwise
/// the old class is unchanged for its existing instances, and its name is transferred to `new`.
pub(super) fn redefine_class(writer: &mut RuntimeLockGuard, new: Class, members: &Category) {
    match writer.find_including_unregistered(new.name()) {
        Some(old) if describe_layout(old).eq(describe_layout(new)) => {
            writer.attach_category(old, members)
        }
        _ => writer.transfer_name(new),
    }
}

/// Returns the instance layout that methods of `class` depend on. It includes ivar names, because
/// a renamed ivar probably has a different meaning.
fn describe_layout(class: Class) -> impl Iterator<Item = impl PartialEq + use<>> {
    iter::successors(Some(class), |class| class.superclass()).map(|class| {
        let ivars = class.ivars();
        let ivars = ivars.map(|ivar| (ivar.name(), ivar.types(), ivar.offset(), ivar.ownership()));
        (
            class.name(),
            class.instance_size(),
            ivars.collect::<Vec<_>>(),
        )
    })
}
