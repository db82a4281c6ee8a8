//! Object allocation, construction and destruction.

use std::ffi::c_void;
use std::mem::DropGuard;

use super::header::{Header, is_runtime_allocated, load_untagged_class};
use super::ref_count::release;
use super::side_record::{SideRecord, SideRecordSlot};
use super::{
    block, detached, heap, hidden_class, send_returning_object, send_with_nil_zone, stack_segment,
};
use crate::class::{Class, ClassError, ClassFlags, Id, Imp, Method, RuntimeLockGuard, info};
use crate::diagnostics::abort_with_message;
use crate::dispatch::lookup_class_imp;
use crate::selector::{Sel, WellKnownSelector};
use crate::sync::{Hook, Relaxed, reclaim};

/// Allocates a zeroed instance of `class` plus `extra_bytes`, with one reference, and constructs
/// its C++ members. Returns nil if allocation fails.
#[inline]
pub fn create_instance(class: Class, extra_bytes: usize) -> Id {
    if !class.matches_flags(0, info::HEADERLESS_INSTANCES) {
        return create_headerless(class, extra_bytes);
    }
    let object = Header::allocate_instance(class, extra_bytes);
    if class.flags().contains(ClassFlags::CXX_CONSTRUCT) && !object.is_nil() {
        // SAFETY: `object` is newly allocated, and is still unshared if a constructor throws.
        unsafe {
            construct_with_rollback(object, class, || dispose_with_destructor(object, || {}))
        };
    }
    object
}

/// Allocates an instance as GCC's runtime does, without constructing C++ members.
#[inline(never)]
fn create_headerless(class: Class, extra_bytes: usize) -> Id {
    // SAFETY: the instance size includes the `isa`.
    unsafe {
        let object = libc::calloc(1, class.instance_size().saturating_add(extra_bytes));
        if !object.is_null() {
            object.cast::<Class>().write(class);
        }
        Id(object)
    }
}

/// Constructs an instance of `class` in `memory`.
///
/// # Safety
///
/// `memory` is zeroed, has the size and alignment of `class`, and stays allocated until
/// [`destruct_in_place`].
pub unsafe fn construct_in_place(class: Class, memory: Id) -> Id {
    class.set_flags(info::IN_PLACE_INSTANCES);
    // SAFETY: `memory` is zeroed, and has the size and alignment of `class`.
    unsafe {
        // The previous object at this address may have been freed without being destructed.
        remove_detached_header(memory);
        detached::get_or_create(memory);
        memory.swap_isa(class);
        construct_with_rollback(memory, class, || _ = remove_detached_header(memory));
    }
    memory
}

#[inline(never)]
unsafe fn construct_with_rollback(object: Id, class: Class, rollback: impl FnOnce()) {
    let rollback = DropGuard::new((), |()| rollback());
    // SAFETY: `object` is a zeroed, unshared instance of `class`.
    unsafe { construct_members(object, Some(class)) };
    DropGuard::dismiss(rollback);
}

/// Calls `imp`, a method that takes no arguments and whose result, if any, is optional.
#[inline]
unsafe fn call_method(imp: Imp, object: Id, sel: Sel) {
    // SAFETY: `imp` is such a method of `object`.
    unsafe { imp.cast::<unsafe extern "C-unwind" fn(Id, Sel)>()(object, sel) }
}

/// Finds the nearest `.cxx_construct`, which handles only its own class's members.
fn find_constructor(class: Option<Class>) -> Option<&'static Method> {
    class
        .filter(|class| class.flags().contains(ClassFlags::CXX_CONSTRUCT))?
        .method(WellKnownSelector::CxxConstruct.find()?)
}

/// Constructs members from the root class down. If one throws, destroys the superclasses' members.
unsafe fn construct_members(object: Id, class: Option<Class>) {
    if let Some(method) = find_constructor(class) {
        let superclass = method.owner().superclass();
        // SAFETY: the object is an instance of all these classes.
        unsafe {
            construct_members(object, superclass);
            let rollback = DropGuard::new((), |()| destruct_members(object, superclass));
            call_method(method.imp(), object, method.sel());
            DropGuard::dismiss(rollback);
        }
    }
}

/// Looks up `.cxx_destruct`, and caches it unless that would run `+initialize`.
#[cold]
fn lookup_destructor(class: Class, sel: Sel) -> Option<Imp> {
    match class.has_flags(info::INITIALIZED) {
        true => class.lookup_imp(sel),
        false => class.method(sel).map(Method::imp),
    }
}

/// Destroys members from `class` up. Each `.cxx_destruct` handles only its own class's members.
#[inline(always)]
unsafe fn destruct_members(object: Id, mut next_class: Option<Class>) {
    while let Some(class) = next_class
        && let flags = class.flags()
        && flags.contains(ClassFlags::CXX_DESTRUCT)
    {
        next_class = class.superclass();
        if flags.contains(ClassFlags::OWN_CXX_DESTRUCT)
            && let Some(sel) = WellKnownSelector::CxxDestruct.find()
            && let Some(imp) =
                (class.find_cached_direct_imp(sel)).or_else(|| lookup_destructor(class, sel))
        {
            // SAFETY: the object is an instance of `class`.
            unsafe { call_method(imp, object, sel) };
        }
    }
}

/// Deallocates `object` after its last release.
#[inline(never)]
pub unsafe fn send_dealloc(object: Id) {
    // SAFETY: the last reference to `object` was released.
    unsafe {
        if heap::contains(object) && !stack_segment::is_low() {
            dispatch_dealloc(object);
        } else {
            send_dealloc_slow(object);
        }
    }
}

#[inline(never)]
unsafe fn send_dealloc_slow(object: Id) {
    unsafe extern "C-unwind" fn deallocate_object(object: *mut c_void) {
        let object = Id(object);
        // SAFETY: the last reference to `object` was released. After `-dealloc`, only its address
        // is used.
        unsafe {
            if is_runtime_allocated(object) {
                return dispatch_dealloc(object);
            }
            detached::begin_dealloc(object);
            let _end = DropGuard::new((), |()| {
                if let Some(header) = detached::end_dealloc(object) {
                    destruct_slot(object, header.side_record_slot(), false);
                }
            });
            dispatch_dealloc(object);
        }
    }

    // SAFETY: `deallocate` takes an object whose last reference was released.
    unsafe { stack_segment::call_with_stack_space(object.0, deallocate_object) }
}

/// Each path is a tail call, so that nested deallocation keeps no frame of it on the stack.
#[inline(always)]
unsafe fn dispatch_dealloc(object: Id) {
    #[inline(never)]
    unsafe fn dispatch_dealloc_uncached(object: Id, class: Class) {
        let sel = WellKnownSelector::Dealloc.get_or_register();
        // SAFETY: `-dealloc` takes no arguments and returns nothing.
        unsafe {
            match lookup_class_imp(class, sel) {
                Some(imp) => call_method(imp, object, sel),
                // A root class written under ARC has no way to free its instances.
                None => dispose_object(object),
            }
        }
    }

    // SAFETY: an object with a reference count is in memory, and a block with one is a heap block.
    // `-dealloc` takes no arguments and returns nothing.
    unsafe {
        let class = object.isa_unchecked();
        if class.has_flags(info::BLOCK_INSTANCES) {
            block::destroy_block(object);
        } else if let Some(sel) = WellKnownSelector::Dealloc.find()
            && let Some(imp) = class.find_cached_direct_imp(sel)
        {
            call_method(imp, object, sel);
        } else {
            dispatch_dealloc_uncached(object, class);
        }
    }
}

/// Destructs `object`: clears its weak references, destroys its members, and then removes its
/// associations and per-object methods, which the members' destructors may still use.
#[inline]
unsafe fn destruct_instance(object: Id, header: &Header, destroy_members: impl FnOnce()) {
    let slot = header.side_record_slot();
    if let Some(side_record) = slot.side_record() {
        side_record.clear_weak_references();
    }
    header.count.mark_deallocating();
    destroy_members();
    if slot.side_record().is_some() {
        // SAFETY: `slot` belongs to `object`, which is not used after this call.
        unsafe { destroy_side_record(object, slot, true) };
    }
}

/// Clears the weak references to `object`, and destroys its side record.
unsafe fn destruct_slot(object: Id, slot: SideRecordSlot<'_>, is_allocated: bool) {
    slot.side_record()
        .inspect(|side_record| side_record.clear_weak_references());
    // SAFETY: `slot` belongs to `object`, which is not used after this call.
    unsafe { destroy_side_record(object, slot, is_allocated) };
}

/// Accesses the memory of `object` only if it `is_allocated`.
#[inline(never)]
unsafe fn destroy_side_record(object: Id, slot: SideRecordSlot<'_>, is_allocated: bool) {
    let Some(side_record) = slot.side_record() else {
        return;
    };
    // A value's `-dealloc` may add another association.
    while !side_record.associations.is_empty() {
        slot.remove_associations();
    }
    // SAFETY: the side record owned this reference.
    unsafe { release(Id::from_word(side_record.extension.swap(0, Relaxed))) };
    let prototype = Id::from_word(side_record.prototype.load(Relaxed));
    // SAFETY: `object` is not used after this call, and it owned a reference to `prototype`.
    unsafe {
        if side_record.has_hidden_class.load(Relaxed) {
            hidden_class::dispose_hidden_class(object, is_allocated);
        }
        slot.detach_side_record();
        release(prototype);
    }
}

/// Destructs `object`, except for its members, if a shard stores its header. Returns `false`
/// otherwise.
#[cold]
unsafe fn remove_detached_header(object: Id) -> bool {
    // SAFETY: any object at this address is not used after this call.
    unsafe { destruct_detached_instance(object, || {}) }
}

/// Removes the detached header of an object that counts its own references and is deallocating, so
/// that a later object at its address starts without one. Keeps it while `-dealloc` may need it.
pub(super) unsafe fn forget_detached_header(object: Id) {
    // SAFETY: `object` stays allocated during this call, and no other thread uses it.
    unsafe {
        let is_needed = |side_record: &SideRecord| {
            !side_record.associations.is_empty()
                || side_record.has_hidden_class.load(Relaxed)
                || side_record.extension.load(Relaxed) != 0
        };
        if !is_runtime_allocated(object)
            && let Some(header) = detached::find(object)
            && header.count.get() != 0
            && !header
                .side_record_slot()
                .side_record()
                .is_some_and(is_needed)
        {
            remove_detached_header(object);
        }
    }
}

#[cold]
unsafe fn destruct_detached_instance(object: Id, destroy_members: impl FnOnce()) -> bool {
    // SAFETY: `object` is not used after this call, and its header is removed only below.
    unsafe {
        let Some(header) = detached::find(object) else {
            return false;
        };
        destruct_instance(object, header, destroy_members);
    }
    detached::remove(object);
    true
}

/// Destroys the members and associations of `object`, without freeing its memory.
///
/// # Safety
///
/// `object` is not used again.
pub unsafe fn destruct_in_place(object: Id) {
    // SAFETY: `object` is nil, tagged or live, and is not used after this call.
    unsafe {
        let destroy_members = || destruct_members(object, object.isa());
        if let Some(header) = Header::find_inline(object) {
            destruct_instance(object, header, destroy_members);
        } else if object.is_in_memory() {
            // An instance that the program allocated may have no header yet.
            Header::get_or_create(object);
            destruct_detached_instance(object, destroy_members);
        }
    }
}

/// Destructs and frees `object`, without sending `-dealloc`.
///
/// # Safety
///
/// `object` came from [`create_instance`] or is in memory from `malloc`, and is not used again.
#[inline]
pub unsafe fn dispose_object(object: Id) {
    // SAFETY: `object` is not used after this call, and `find_fast` shows that it has a header.
    unsafe {
        match Header::find_fast(object, 0) {
            Some((header, class)) if !header.count.is_freed() => {
                dispose_with_destructor(object, || destruct_members(object, Some(class)));
            }
            _ => dispose_object_slow(object),
        }
    }
}

#[inline(never)]
unsafe fn dispose_object_slow(object: Id) {
    // SAFETY: `object` is not used after this call, and its address identifies the allocator.
    unsafe {
        let Some(class) = load_untagged_class(object) else {
            return;
        };
        let destroy_members = || destruct_members(object, Some(class));
        if !is_runtime_allocated(object) {
            if class.has_flags(info::HEADERLESS_INSTANCES) {
                remove_detached_header(object);
            } else {
                detached::get_or_create(object);
                destruct_detached_instance(object, destroy_members);
            }
            libc::free(object.0);
        } else if Header::from_object_unchecked(object).count.is_freed() {
            abort_with_message(format_args!(
                "object_dispose: <{class} {:p}> was already freed",
                object.0
            ));
        } else if !class.matches_flags(0, info::IMMORTAL_INSTANCES | info::IN_PLACE_INSTANCES)
            && destruct_detached_instance(object, destroy_members)
        {
            Header::free(object);
        } else {
            dispose_with_destructor(object, destroy_members);
        }
    }
}

/// Like [`dispose_object`], for any result of [`Header::allocate`], with a custom destructor.
#[inline]
pub unsafe fn dispose_with_destructor(object: Id, destroy_members: impl FnOnce()) {
    // SAFETY: `object` came from `Header::allocate`, and is not used after this call.
    unsafe {
        destruct_instance(
            object,
            Header::from_object_unchecked(object),
            destroy_members,
        );
        Header::free(object);
    }
}

/// Returns the subclass that a class library created for a class, which is disposed of with it.
/// Called under the runtime lock.
pub static FIND_DEPENDENT_SUBCLASS: Hook<fn(Class) -> Option<Class>> = Hook::new_null();
/// Called under the runtime lock with each class that [`dispose_class`] disposes of.
pub static DID_DISPOSE_CLASS: Hook<fn(Class)> = Hook::new_null();

/// Disposes of `class`, removes its associations and clears the weak references to it.
///
/// # Safety
///
/// No thread uses `class` or its instances again; see [`RuntimeLockGuard::dispose_class`].
pub unsafe fn dispose_class(class: Class) -> Result<(), ClassError> {
    let mut writer = RuntimeLockGuard::lock();
    // Created under the lock, so that blocked threads do not each occupy a reclamation slot.
    let _reclaim_guard = reclaim::Guard::new();
    // SAFETY: no thread uses `class` again, and `_reclaim_guard` keeps its memory allocated.
    unsafe {
        let dependent = (FIND_DEPENDENT_SUBCLASS.get().and_then(|find| find(class)))
            .filter(|&subclass| writer.check_disposable(class, Some(subclass)).is_ok());
        let classes = dependent.into_iter().chain([class]);
        for class in classes.clone() {
            writer.dispose_class(class)?;
            DID_DISPOSE_CLASS.get().inspect(|notify| notify(class));
        }
        drop(writer);
        for class in classes.flat_map(|class| [class, class.meta()]) {
            destruct_slot(class.into(), SideRecordSlot(class.side_record_slot()), true);
        }
    }
    Ok(())
}

/// Performs `[class alloc]` or `[class allocWithZone:nil]`, without a send unless overridden.
#[inline]
pub fn alloc(class: Class, with_zone: bool) -> Id {
    // SAFETY: a class is an object.
    let meta = unsafe { Id::from(class).isa() }.unwrap_or(class);
    if !meta.matches_flags(info::INITIALIZED, 0) {
        // `+initialize` may replace `+alloc`.
        meta.initialize();
    }
    if meta.flags().contains(ClassFlags::DEFAULT_ALLOC) {
        return create_instance(class, 0);
    }
    let message = if with_zone {
        WellKnownSelector::AllocWithZone
    } else {
        WellKnownSelector::Alloc
    };
    // SAFETY: `+allocWithZone:` takes a zone and returns an object. `+alloc` ignores the zone.
    unsafe { send_with_nil_zone(class.into(), message) }
}

/// Performs `[[class alloc] init]`, without a send for methods that are not overridden.
#[inline]
pub fn alloc_init(class: Class) -> Id {
    let object = alloc(class, false);
    // SAFETY: `+alloc` returns nil or an object. `-init` takes no arguments and returns an object.
    unsafe {
        match object.isa() {
            Some(class) if class.flags().contains(ClassFlags::DEFAULT_INIT) => object,
            _ => send_returning_object(object, WellKnownSelector::Init),
        }
    }
}
