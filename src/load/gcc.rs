//! Loads a module (one source file) built for GCC's ABI.
//!
//! A library has hundreds of modules, loaded one at a time in arbitrary order. Any of a module's
//! `+load` methods may use any of its classes, so all `+load` calls are deferred while some
//! class has an unresolved superclass.

use std::alloc::Layout;
use std::ffi::CStr;
use std::{mem, ptr};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::layout::IvarLayout;
use super::{
    CategoryDefinition, ClassDefinition, PendingLoadCalls, Superclass, UNRESOLVED, begin_image_load,
};
use crate::abi::Abi;
use crate::abi::gcc::{self as abi, Instances, MethodListHeader};
use crate::abi::list::{List, ProtocolListHeader};
use crate::class::{
    Category, Class, ClassPairStorage, Description, Id, Imp, Ivar, Members, Ownership,
    PROTOCOL_CLASS, Protocol, Requirement, RuntimeLockGuard, info,
};
use crate::diagnostics::abort_with_message;
use crate::encoding::Type;
use crate::selector::Sel;
use crate::sync::{Mutex, Relaxed};

/// Locked only under the runtime lock, which `fork` holds.
static DEFERRED_WORK: Mutex<DeferredWork> = Mutex::new(DeferredWork {
    instances: FxHashMap::with_hasher(FxBuildHasher),
    load_calls: PendingLoadCalls::new(),
});

struct DeferredWork {
    /// Static instances, keyed by the name of their unresolved class.
    instances: FxHashMap<&'static CStr, Vec<Instances>>,
    load_calls: PendingLoadCalls,
}

/// Loads `module`, and runs the pending `+load` methods if no superclass is unresolved.
///
/// # Safety
///
/// `module` is the struct that a compiler passes to `__objc_exec_class`, and is loaded only once.
pub unsafe fn load_module(module: &'static abi::Module) {
    if module.version != abi::Module::VERSION {
        abort_with_message(format_args!(
            "unsupported GNU ABI module version {}; build it with GCC, \
             or with clang and -fobjc-runtime=gnustep-2.0",
            module.version
        ));
    }
    let mut writer = begin_image_load(ptr::from_ref(module).cast(), Abi::Gcc);
    // SAFETY: the image is pinned, and the caller loads `module` only once.
    unsafe { Sel::register_image(module.selectors()) };
    let classes = module.classes().iter();
    // SAFETY: only this module lists these classes, so they are not linked yet.
    let classes = classes
        .map(|compiled_class| unsafe { read_class(&mut writer, compiled_class) })
        .collect();
    let categories = module.categories().iter();
    let categories = categories
        .map(|compiled_category| read_category(&mut writer, compiled_category))
        .collect();

    let (mut unresolved, mut deferred) = (UNRESOLVED.lock(), DEFERRED_WORK.lock());
    let load_calls = unresolved.link(&mut writer, classes, categories);
    deferred.link_static_instances(&mut writer, module.instances(), &load_calls.classes);
    deferred.load_calls.append(load_calls);
    if unresolved.subclasses.is_empty() {
        let ready_calls = mem::take(&mut deferred.load_calls);
        drop((deferred, unresolved, writer));
        ready_calls.run_load_methods();
    }
}

impl DeferredWork {
    /// Sets the `isa` of `module_instances`, and of deferred instances of the `linked` classes.
    fn link_static_instances(
        &mut self,
        writer: &mut RuntimeLockGuard,
        module_instances: &[Instances],
        linked: &[Class],
    ) {
        let resolved = linked
            .iter()
            .filter_map(|class| self.instances.remove(class.name()));
        let resolved: Vec<_> = resolved.flatten().collect();
        for &list in resolved.iter().chain(module_instances) {
            if let Some(records) = list.protocols() {
                records
                    .iter()
                    .for_each(|record| _ = register_protocol(writer, record));
            } else if let Some(class) = writer.find_including_unregistered(list.class_name()) {
                for isa in list.isa_fields() {
                    // ORDERING: Relaxed, because no code uses a module's objects before it is loaded.
                    isa.store(Class::as_ptr(class), Relaxed);
                }
            } else {
                self.instances
                    .entry(list.class_name())
                    .or_default()
                    .push(list);
            }
        }
    }
}

fn register_selector(method: &abi::Description) -> Sel {
    Sel::register_static(method.name.get_or_empty(), method.types.get())
}

fn read_members(methods: &List<MethodListHeader>) -> Members {
    let read_method = |method: &abi::Method| {
        Some((
            register_selector(&method.description),
            Imp::new(method.imp)?,
        ))
    };
    Members {
        methods: methods.iter().filter_map(read_method).collect(),
        properties: Vec::new(),
    }
}

fn register_protocols(
    writer: &mut RuntimeLockGuard,
    list: &List<ProtocolListHeader<abi::Protocol>>,
) -> Vec<&'static Protocol> {
    list.iter()
        .map(|record| register_protocol(writer, record))
        .collect()
}

/// Registers and returns the canonical protocol with the name of `record`. The first non-empty
/// declaration defines it.
fn register_protocol(
    writer: &mut RuntimeLockGuard,
    record: &'static abi::Protocol,
) -> &'static Protocol {
    record
        .isa
        .store((&raw const PROTOCOL_CLASS.header).cast_mut(), Relaxed);
    let (protocol, _) = writer.intern_protocol(record.name.get_or_empty().into());
    if protocol.is_empty() {
        for (list, instance) in record.methods.iter().zip([true, false]) {
            let requirement = Requirement {
                required: true,
                instance,
            };
            for method in list.iter() {
                let (sel, extended_types) =
                    (register_selector(method), method.types.get_or_empty());
                writer.add_protocol_method(
                    protocol,
                    requirement,
                    Description {
                        sel,
                        extended_types,
                    },
                );
            }
        }
        for adopted in register_protocols(writer, &record.adopted) {
            writer.add_adopted_protocol(protocol, adopted);
        }
    }
    protocol.set_canonical_object(Id(ptr::from_ref(record).cast_mut().cast()));
    writer.register_protocol(protocol);
    protocol
}

/// # Safety
///
/// The class is not linked yet.
unsafe fn read_class(
    writer: &mut RuntimeLockGuard,
    record: &'static abi::Class,
) -> ClassDefinition {
    let meta = record.metaclass();
    // The compiler's flag bits differ from the runtime's.
    record.header.info.store(info::HEADERLESS_CLASS, Relaxed);
    meta.header.info.store(0, Relaxed);
    let size = record.header.instance_size.load(Relaxed);
    ClassDefinition {
        is_anonymous: false,
        storage: ClassPairStorage {
            class: &record.header,
            meta: &meta.header,
        },
        name: record.header.compiled_name(),
        // SAFETY: the class is not linked yet, so its superclass field still holds a name.
        superclass: unsafe { record.superclass_name() }.map(Superclass::Named),
        layout: IvarLayout::Fixed {
            ivars: record
                .ivars()
                .iter()
                .map(|ivar| read_ivar(ivar, size))
                .collect(),
            size,
        },
        members: Category {
            instance: read_members(&record.methods()),
            class: read_members(&meta.methods()),
            protocols: register_protocols(writer, &record.protocols),
        },
    }
}

fn read_ivar(record: &abi::Ivar, instance_size: usize) -> Ivar {
    let (types, offset) = (record.types.get_or_empty(), record.offset as usize);
    let layout = Type::parse(types.to_bytes()).and_then(Type::layout);
    let layout = layout.unwrap_or(Layout::new::<()>());
    Ivar {
        name: record.name.get_or_empty().into(),
        types: types.into(),
        offset,
        // An encoding overstates the size and alignment of bit-fields and packed types.
        size: layout.size().min(instance_size.saturating_sub(offset)),
        align: layout
            .align()
            .min(1 << (instance_size | 1 << 30).trailing_zeros()),
        ownership: Ownership::Unknown.into(),
    }
}

fn read_category(
    writer: &mut RuntimeLockGuard,
    record: &'static abi::Category,
) -> CategoryDefinition {
    CategoryDefinition {
        class_name: record.class_name.get_or_empty(),
        record: Id(ptr::from_ref(record).cast_mut().cast()),
        members: Category {
            instance: read_members(&record.methods),
            class: read_members(&record.class_methods),
            protocols: register_protocols(writer, &record.protocols),
        },
    }
}
