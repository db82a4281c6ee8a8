//! Class allocation, registration and disposal.

use std::alloc::{self, Layout};
use std::ffi::CStr;
use std::ptr::NonNull;

use crate::abi::{ClassHeader, ClassRecord};
use crate::class::cache::{Cache, imp_cache};
use crate::class::hierarchy::{Links, compute_metaclass_superclass};
use crate::class::ivar::InstanceLayout;
use crate::class::method_list::MethodList;
use crate::class::{
    Category, Class, ClassData, ClassError, CowCStr, RuntimeLockGuard, info, initialize,
};
use crate::sync::{
    AppendOnlyList, AtomicPtr, AtomicUsize, Buffer, ConcurrentHashSet, Relaxed, Release, SeqCount,
    Trie, reclaim,
};

/// The class structs of a class and its metaclass, before they are linked.
#[derive(Clone, Copy)]
pub struct ClassPairStorage {
    pub class: &'static ClassHeader,
    pub meta: &'static ClassHeader,
}

/// A class struct that the runtime allocated. Any extra bytes that the caller requested begin
/// at the size of a compiler-emitted class struct.
#[repr(C)]
struct AllocatedClass {
    header: ClassHeader,
    layout: Layout,
}

impl AllocatedClass {
    fn allocate(extra_bytes: usize) -> Option<NonNull<ClassHeader>> {
        const { assert!(size_of::<AllocatedClass>() <= size_of::<ClassRecord>()) };
        let size = match extra_bytes {
            0 => size_of::<AllocatedClass>(),
            _ => size_of::<ClassRecord>()
                .checked_add(extra_bytes)
                .filter(|&size| size <= i32::MAX as usize)?,
        };
        let layout = Layout::from_size_align(size, align_of::<AllocatedClass>()).ok()?;
        // SAFETY: `layout` has a nonzero size, and at least the size and alignment of
        // `AllocatedClass`.
        unsafe {
            let memory = NonNull::new(alloc::alloc_zeroed(layout));
            let allocation = memory
                .unwrap_or_else(|| alloc::handle_alloc_error(layout))
                .cast::<AllocatedClass>();
            allocation.write(AllocatedClass {
                header: ClassRecord::new().header,
                layout,
            });
            Some(allocation.cast())
        }
    }
}

/// A disposed class or metaclass that awaits reclamation. Dropping it frees the memory.
struct RetiredClass(Class);

impl Drop for RetiredClass {
    fn drop(&mut self) {
        // SAFETY: `link_class` boxed the data and `AllocatedClass::allocate` allocated the class
        // struct. After `dispose_class`, `self` holds the only reference to either.
        unsafe {
            drop(Box::from_raw(
                self.0.header().data.load(Relaxed).cast::<ClassData>(),
            ));
            let allocation = self.0.0.cast::<AllocatedClass>();
            let layout = allocation.as_ref().layout;
            allocation.drop_in_place();
            alloc::dealloc(allocation.as_ptr().cast(), layout);
        }
    }
}

impl RuntimeLockGuard {
    /// Initializes `storage` as a class and its metaclass, with no members. Does not reserve
    /// `name`.
    pub fn link_storage(
        &mut self,
        storage: ClassPairStorage,
        name: CowCStr,
        superclass: Option<Class>,
    ) -> Class {
        self.link_pair(
            Class(storage.class.into()),
            Class(storage.meta.into()),
            name,
            superclass,
        )
    }

    /// Creates a class in `record`, which programs link against. `name` must be unused.
    pub fn link_exported(
        &mut self,
        record: &'static ClassRecord,
        name: CowCStr,
        superclass: Option<Class>,
    ) -> Class {
        let meta: &ClassRecord = Box::leak(Box::new(ClassRecord::new()));
        let class = self.link_storage(
            ClassPairStorage {
                class: &record.header,
                meta: &meta.header,
            },
            name,
            superclass,
        );
        self.reserve_name(class)
            .expect("an exported class name must be unused");
        class
    }

    fn link_pair(
        &mut self,
        class: Class,
        meta: Class,
        name: CowCStr,
        superclass: Option<Class>,
    ) -> Class {
        let root_meta = superclass
            .and_then(|class| class.superclass_chain(Buffer::Primary).last())
            .map_or(meta, Class::meta);
        let inherited = superclass.map_or(0, |class| {
            class.header().info.load(Relaxed) & info::HEADERLESS_CLASS
        });
        class.set_flags(inherited);
        meta.set_flags(info::META | info::IMMORTAL_INSTANCES);
        class.header().isa.store(meta.0.as_ptr(), Relaxed);
        meta.header().isa.store(root_meta.0.as_ptr(), Relaxed);
        self.link_class(class, meta, name, superclass);
        // The metaclass can borrow the class's name because the two are freed together.
        let name = class.name().into();
        self.link_class(
            meta,
            class,
            name,
            Some(compute_metaclass_superclass(class, superclass)),
        );
        class
    }

    fn link_class(
        &mut self,
        class: Class,
        paired_class: Class,
        name: CowCStr,
        superclass: Option<Class>,
    ) {
        let header = class.header();
        header.name.store(name.as_ptr().cast_mut(), Relaxed);
        header.superclass.store(Class::as_ptr(superclass), Relaxed);
        imp_cache::initialize_header(header);
        // A class and its metaclass are linked together. Consecutive pairs get consecutive hashes.
        let guard_hash = (self.0.created_class_count / 2) as u8;
        header
            .info
            .fetch_or(u64::from(guard_hash) << info::GUARD_HASH_SHIFT, Relaxed);
        self.0.created_class_count += 1;
        let data = Box::new(ClassData {
            cache: Cache::new(self.0.created_class_count),
            methods: ConcurrentHashSet::new(),
            method_list: MethodList::new(),
            ivars: AppendOnlyList::new(),
            properties: AppendOnlyList::new(),
            protocols: AppendOnlyList::new(),
            members_seqcount: SeqCount::new(0),
            staged_superclass: AtomicPtr::new(Class::as_ptr(superclass)),
            paired_class,
            name,
            thunk_sets: Trie::new(),
            patch_stacks: Trie::new(),
            patch_ref_count: AtomicUsize::new(0),
            links: Links::new(),
            instance_layout: InstanceLayout::from_superclass(class, superclass),
            initialize_state: AtomicUsize::new(initialize::IDLE),
            side_record_slot: AtomicUsize::new(0),
        });
        // ORDERING: Release pairs with the Acquire in `Class::from_header`.
        header.data.store(Box::into_raw(data).cast(), Release);
        self.attach_subclass(class);
    }

    /// Allocates an unregistered class, and reserves `name`. The class object and the
    /// metaclass object are each followed by `extra_bytes` zero bytes.
    pub fn allocate_class(
        &mut self,
        name: &CStr,
        superclass: Option<Class>,
        extra_bytes: usize,
    ) -> Result<Class, ClassError> {
        self.check_name_available(name)?;
        let class = self.allocate_anonymous_class(name, superclass, extra_bytes)?;
        self.reserve_name(class)?;
        Ok(class)
    }

    /// Like [`RuntimeLockGuard::allocate_class`], but the class cannot be looked up by name.
    pub fn allocate_anonymous_class(
        &mut self,
        name: &CStr,
        superclass: Option<Class>,
        extra_bytes: usize,
    ) -> Result<Class, ClassError> {
        if let Some(meta) = superclass.filter(|class| class.is_meta()) {
            return Err(ClassError::Metaclass(meta.to_string()));
        }
        let allocate_struct = || {
            AllocatedClass::allocate(extra_bytes)
                .map(Class)
                .ok_or_else(|| ClassError::TooLarge(name.to_string_lossy().into()))
        };
        let (class, meta) = (allocate_struct()?, allocate_struct()?);
        class.set_flags(info::DISPOSABLE);
        Ok(self.link_pair(class, meta, name.to_owned().into(), superclass))
    }

    /// Creates and registers a class with the superclass of `original` and copies of its members.
    pub fn duplicate_class(
        &mut self,
        original: Class,
        name: &CStr,
        extra_bytes: usize,
    ) -> Result<Class, ClassError> {
        if original.is_meta() {
            return Err(ClassError::Metaclass(original.to_string()));
        }
        let class = self.allocate_class(name, original.superclass(), extra_bytes)?;
        for ivar in original.ivars() {
            self.add_ivar_at_offset(class, ivar.clone());
        }
        self.pad_instances(class, original.instance_size());
        self.add_initial_members(class, &Category::from_class(original));
        class.set_version(original.version());
        self.register_class(class);
        Ok(class)
    }

    /// Allocates an unregistered subclass of `superclass` that receives no `+initialize`, and
    /// whose superclass can later be set to a class of any instance size.
    pub fn allocate_hidden_class(&mut self, superclass: Class) -> Result<Class, ClassError> {
        let class = self.allocate_anonymous_class(superclass.name(), Some(superclass), 0)?;
        class
            .data()
            .initialize_state
            .store(initialize::DONE, Relaxed);
        class.data().instance_layout.mark_no_ivars();
        class.set_flags(info::HIDDEN);
        Ok(class)
    }

    /// Returns the class that owns `name`, even if it is unregistered.
    pub fn find_including_unregistered(&self, name: &CStr) -> Option<Class> {
        self.0.names.find_owner(name)
    }

    pub fn check_name_available(&self, name: &CStr) -> Result<(), ClassError> {
        self.find_including_unregistered(name).map_or(Ok(()), |_| {
            Err(ClassError::NameTaken(name.to_string_lossy().into()))
        })
    }

    /// Reserves the name of `class`, so that no other class can use it.
    pub fn reserve_name(&mut self, class: Class) -> Result<(), ClassError> {
        self.check_name_available(class.name())?;
        self.0.names.reserve_name(class);
        Ok(())
    }

    /// Transfers ownership of its name to `class`. Lookups return the previous owner until
    /// `class` is registered, which must happen before the runtime lock is released.
    pub fn transfer_name(&mut self, class: Class) {
        self.0.names.transfer_name(class);
    }

    /// Finalizes the layout of `class`, and publishes it under its name if it owns that name.
    pub fn register_class(&mut self, class: Class) {
        let class = class.non_meta();
        for class in [class, class.meta()] {
            class.data().method_list.publish_initial_snapshot();
            class.set_flags(info::REGISTERED);
        }
        self.0.names.publish_class(class);
    }

    /// Registers `alias` as an additional name of `class`.
    pub fn add_alias(&mut self, class: Class, alias: &CStr) -> Result<(), ClassError> {
        if self.find_including_unregistered(alias) != Some(class) {
            self.check_name_available(alias)?;
            self.0.names.publish_alias(class, alias);
        }
        Ok(())
    }

    /// Returns an error unless `class` can be disposed of once `ignored_subclass` has been.
    pub fn check_disposable(
        &self,
        class: Class,
        ignored_subclass: Option<Class>,
    ) -> Result<(), ClassError> {
        if class.is_meta() {
            return Err(ClassError::Metaclass(class.to_string()));
        }
        if !class.has_flags(info::DISPOSABLE) || class.has_pointer_tag() {
            return Err(ClassError::Permanent(class.to_string()));
        }
        if self
            .iter_subclasses(class)
            .any(|subclass| Some(subclass) != ignored_subclass)
        {
            return Err(ClassError::HasSubclasses(class.to_string()));
        }
        if self.is_patched(class) || self.is_patched(class.meta()) {
            return Err(ClassError::Patched(class.to_string()));
        }
        Ok(())
    }

    /// Unregisters and retires `class` and its metaclass. Their memory is freed after every
    /// [`reclaim::Guard`] created before this call has been dropped.
    ///
    /// # Safety
    ///
    /// Except under such a guard, no thread may use `class` after this call, or be executing a
    /// send or lookup that traverses it.
    pub unsafe fn dispose_class(&mut self, class: Class) -> Result<(), ClassError> {
        self.check_disposable(class, None)?;
        self.0.names.release_names(class);
        let pair = [class.meta(), class];
        pair.into_iter()
            .for_each(|class| self.detach_subclass(class, class.superclass()));
        pair.into_iter().for_each(Class::clear_guards);
        // An empty transaction increments the cache version, invalidating slots held by callers.
        self.commit(&[]);
        reclaim::Guard::new().retire(pair.map(RetiredClass));
        Ok(())
    }
}
