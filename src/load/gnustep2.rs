//! Reads an image that clang built for the gnustep-2 ABI.

use std::ptr;

use super::layout::{CompiledIvar, CompiledLayout, IvarLayout};
use super::plugin::{self, PluginContents};
use super::{
    CategoryDefinition, ClassDefinition, ImageId, Superclass, UNRESOLVED, begin_image_load,
};
use crate::abi::Abi;
use crate::abi::gnustep2::{self as abi, MethodListHeader, PropertyListHeader, ProtocolListHeader};
use crate::abi::list::List;
use crate::class::{
    Category, ClassPairStorage, Description, Id, Imp, Ivar, Members, Ownership, Property, Protocol,
    Requirement, RuntimeLockGuard, info,
};
use crate::diagnostics::abort_with_message;
use crate::selector::Sel;
use crate::sync::Relaxed;

/// Sentinel stored in an image's `version` once it is loaded.
const LOADED: u64 = u64::MAX;

/// Loads an image, and runs its `+load` methods.
///
/// # Safety
///
/// `image` is the struct that clang passes to `__objc_load`.
pub unsafe fn load_image(image: &'static abi::Image) {
    match image.version.swap(LOADED, Relaxed) {
        0 => {}
        LOADED => return,
        version => abort_with_message(format_args!(
            "unsupported gnustep-2 ABI image version {version}, expected 0"
        )),
    }
    let is_plugin = plugin::is_being_opened(|| {
        // SAFETY: the image is running its constructors, and the path is only compared.
        unsafe { ImageId::find_by_address(ptr::from_ref(image).cast())?.get_path() }
    });
    let mut writer = begin_image_load(ptr::from_ref(image).cast(), Abi::Gnustep2);
    // SAFETY: the image is pinned, and the `version` swap ensures that it is loaded only once.
    unsafe { Sel::register_image(image.selectors.entries()) };
    for record in image
        .protocols
        .entries()
        .iter()
        .filter(|record| record.name.get().is_some())
    {
        register_protocol(&mut writer, record);
    }
    for reference in image.protocol_refs.entries() {
        // SAFETY: `reference` is null or points to a protocol: the compiler's struct or, if images
        // share the reference, the runtime's. Both have their name at the same offset.
        if let Some(name) = unsafe { abi::Protocol::read_name(reference.load(Relaxed)) } {
            let canonical = writer.intern_protocol(name.into()).0;
            writer.register_protocol(canonical);
            reference.store(ptr::from_ref(canonical).cast_mut().cast(), Relaxed);
        }
    }
    for class in image
        .strings
        .entries()
        .iter()
        .filter_map(|string| string.isa)
    {
        class.info.fetch_or(info::IMMORTAL_INSTANCES, Relaxed);
    }

    let classes = image.classes.entries().iter().flatten();
    let classes = classes
        .map(|compiled_class| read_class(&mut writer, compiled_class))
        .collect();
    let categories = image.categories.entries().iter();
    let categories = categories
        .filter_map(|compiled_category| read_category(&mut writer, compiled_category))
        .collect();

    let aliases = image.aliases.entries().iter();
    let aliases = aliases.filter_map(|alias| Some((alias.name.get()?, &(*alias.class?)?.header)));
    if is_plugin {
        return plugin::handle_image_load(
            writer,
            PluginContents::new(classes, categories, aliases.collect()),
        );
    }

    let mut unresolved = UNRESOLVED.lock();
    unresolved.aliases.extend(aliases);
    let load_calls = unresolved.link(&mut writer, classes, categories);
    drop((unresolved, writer));
    load_calls.run_load_methods();
}

fn resolve_selector(record: &'static crate::selector::SelectorRecord) -> Sel {
    // SAFETY: if `record` is in an image that is not loaded yet, the dynamic linker has bound
    // this image to that one, and will not unload that one first.
    // Registration requires the runtime lock, which every caller holds.
    unsafe { Sel::from_record(record) }
}

fn read_members(
    methods: &List<MethodListHeader>,
    properties: &List<PropertyListHeader>,
) -> Members {
    let read_property = |property: &abi::Property| {
        (
            property.name.get_or_empty().into(),
            property.attributes.get_or_empty().into(),
        )
    };
    Members {
        methods: methods
            .iter()
            .filter_map(|method| Some((resolve_selector(method.selector), Imp::new(method.imp)?)))
            .collect(),
        properties: properties.iter().map(read_property).collect(),
    }
}

fn register_protocols(
    writer: &mut RuntimeLockGuard,
    list: &List<ProtocolListHeader>,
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
    let (protocol, _) = writer.intern_protocol(record.name.get_or_empty().into());
    if protocol.is_empty() {
        for (index, list) in record.methods.iter().enumerate() {
            let requirement = Requirement {
                required: index < 2,
                instance: index % 2 == 0,
            };
            for method in list.iter() {
                let description = Description {
                    sel: resolve_selector(method.selector),
                    extended_types: method.extended_types.get_or_empty(),
                };
                writer.add_protocol_method(protocol, requirement, description);
            }
        }
        for (index, list) in record.properties.iter().enumerate() {
            let requirement = Requirement {
                required: index % 2 == 0,
                instance: index < 2,
            };
            for declaration in list.iter() {
                let property = Property::new(
                    declaration.name.get_or_empty().into(),
                    declaration.attributes.get_or_empty().into(),
                );
                writer.add_protocol_property(protocol, requirement, property);
            }
        }
        for adopted in register_protocols(writer, &record.adopted) {
            writer.add_adopted_protocol(protocol, adopted);
        }
    }
    writer.register_protocol(protocol);
    protocol
}

fn read_class(writer: &mut RuntimeLockGuard, record: &'static abi::Class) -> ClassDefinition {
    let meta = record.metaclass();
    ClassDefinition {
        is_anonymous: false,
        storage: ClassPairStorage {
            class: &record.header,
            meta: &meta.header,
        },
        name: record.header.compiled_name(),
        superclass: record.superclass().map(Superclass::Pointer),
        layout: IvarLayout::Movable(CompiledLayout {
            ivars: record.ivars().iter().map(read_ivar).collect(),
            size_delta: record.header.instance_size.load(Relaxed).wrapping_neg(),
        }),
        members: Category {
            instance: read_members(&record.methods(), &record.properties),
            class: read_members(&meta.methods(), &meta.properties),
            protocols: register_protocols(writer, &record.protocols),
        },
    }
}

fn read_ivar(record: &'static abi::Ivar) -> CompiledIvar {
    let name = record.name.get_or_empty();
    // An unnamed bit-field does not affect the alignment of its class.
    let align = if name.is_empty() { 1 } else { record.align() };
    let ownership = [
        Ownership::Unknown,
        Ownership::Strong,
        Ownership::Weak,
        Ownership::Unretained,
    ][record.ownership() as usize];
    CompiledIvar {
        ivar: Ivar {
            name: name.into(),
            types: record.types.get_or_empty().into(),
            offset: 0,
            size: record.size as usize,
            align,
            ownership: ownership.into(),
        },
        relative_offset: record.offset.load(Relaxed) as isize,
        offset_variable: record.offset,
    }
}

fn read_category(
    writer: &mut RuntimeLockGuard,
    record: &'static abi::Category,
) -> Option<CategoryDefinition> {
    Some(CategoryDefinition {
        class_name: record.class_name.get()?,
        record: Id(ptr::from_ref(record).cast_mut().cast()),
        members: Category {
            instance: read_members(&record.methods, &record.properties),
            class: read_members(&record.class_methods, &record.class_properties),
            protocols: register_protocols(writer, &record.protocols),
        },
    })
}
