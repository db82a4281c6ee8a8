//! Parses an image's gnustep-2 metadata structs.

use std::mem::offset_of;

use anyhow::{Context, Result};
use serde::Serialize;

use super::image::{Image, Pointer};
use super::layout::{ClassHeader, Selector, gnustep2 as abi};

/// The JSON format version. It changes when a field is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct ImageMetadata {
    version: u32,
    pub classes: Vec<Class>,
    pub categories: Vec<Category>,
    pub protocols: Vec<Protocol>,
}

#[derive(Serialize)]
pub struct Class {
    pub name: String,
    pub superclass: Option<String>,
    pub ivars: Vec<Ivar>,
    #[serde(flatten)]
    pub members: Members,
}

#[derive(Serialize)]
pub struct Category {
    pub name: String,
    pub class: String,
    #[serde(flatten)]
    pub members: Members,
}

#[derive(Serialize)]
pub struct Protocol {
    pub name: String,
    #[serde(flatten)]
    pub required: Members,
    pub optional: Members,
}

#[derive(Serialize)]
pub struct Members {
    pub protocols: Vec<String>,
    pub class_properties: Vec<Member>,
    pub properties: Vec<Member>,
    pub class_methods: Vec<Member>,
    pub methods: Vec<Member>,
}

/// A method and its type encoding, or a property and its attributes.
#[derive(Serialize)]
pub struct Member {
    pub name: String,
    pub encoding: String,
}

#[derive(Serialize)]
pub struct Ivar {
    pub name: String,
    pub encoding: String,
    pub size: u32,
    pub ownership: Option<&'static str>,
}

const POINTER_SIZE: usize = size_of::<usize>();

/// The byte offsets of a list's count, stride and first entry. A list without a stride contains
/// pointers.
struct ListLayout {
    count_offset: usize,
    stride_offset: Option<usize>,
    entries_offset: usize,
}

/// Expands to the [`ListLayout`] of a list whose header is the struct `$header`.
macro_rules! list_layout {
    ($header:ty) => {
        list_layout!($header, Some(offset_of!($header, stride)))
    };
    ($header:ty, $stride_offset:expr) => {
        ListLayout {
            count_offset: offset_of!($header, count),
            stride_offset: $stride_offset,
            entries_offset: size_of::<$header>(),
        }
    };
}

impl ListLayout {
    const METHODS: Self = list_layout!(abi::MethodListHeader);
    const IVARS: Self = list_layout!(abi::IvarListHeader);
    const PROPERTIES: Self = list_layout!(abi::PropertyListHeader);
    const DESCRIPTIONS: Self = list_layout!(abi::DescriptionListHeader);
    const PROTOCOLS: Self = list_layout!(abi::ProtocolListHeader, None);
}

/// A struct's address and the byte offset of one of its fields.
type FieldLocation = (u64, usize);

impl ImageMetadata {
    pub fn from_image(image: &Image) -> Result<Self> {
        let (mut classes, mut categories, mut protocols) = (Vec::new(), Vec::new(), Vec::new());
        // Each section may have placeholders of all zeros.
        for entry in image.iter_section_entries("__objc_classes", POINTER_SIZE)? {
            if let Some(address) = image.read_local_pointer(entry, 0)? {
                classes.push(image.read_class(address)?);
            }
        }
        for address in image.iter_section_entries("__objc_cats", size_of::<abi::Category>())? {
            if image
                .read_local_pointer(address, offset_of!(abi::Category, class_name))?
                .is_some()
            {
                categories.push(image.read_category(address)?);
            }
        }
        for address in image.iter_section_entries("__objc_protocols", size_of::<abi::Protocol>())? {
            if image
                .read_local_pointer(address, offset_of!(abi::Protocol, name))?
                .is_some()
            {
                protocols.push(image.read_protocol(address)?);
            }
        }
        Ok(Self {
            version: VERSION,
            classes,
            categories,
            protocols,
        })
    }
}

impl Image<'_> {
    fn read_class(&self, address: u64) -> Result<Class> {
        let name_offset = offset_of!(ClassHeader, name);
        let methods_offset = offset_of!(ClassHeader, method_list);
        let properties_offset = offset_of!(abi::Class, properties);
        let metaclass = self.read_non_null_pointer((address, offset_of!(ClassHeader, isa)))?;
        let superclass = (address, offset_of!(ClassHeader, superclass));
        let ivars = (address, offset_of!(ClassHeader, ivar_list));
        let protocols = (address, offset_of!(abi::Class, protocols));
        Ok(Class {
            name: self.read_string(address, name_offset)?,
            superclass: self.read_referenced_name(superclass, name_offset, "._OBJC_CLASS_")?,
            ivars: self.read_list(ivars, ListLayout::IVARS, |entry| self.read_ivar(entry))?,
            members: Members {
                protocols: self.read_protocol_names(protocols)?,
                class_properties: self.read_properties((metaclass, properties_offset))?,
                properties: self.read_properties((address, properties_offset))?,
                class_methods: self.read_methods((metaclass, methods_offset))?,
                methods: self.read_methods((address, methods_offset))?,
            },
        })
    }

    fn read_category(&self, address: u64) -> Result<Category> {
        macro_rules! field {
            ($name:ident) => {
                (address, offset_of!(abi::Category, $name))
            };
        }
        Ok(Category {
            name: self.read_string(address, offset_of!(abi::Category, name))?,
            class: self.read_string(address, offset_of!(abi::Category, class_name))?,
            members: Members {
                protocols: self.read_protocol_names(field!(protocols))?,
                class_properties: self.read_properties(field!(class_properties))?,
                properties: self.read_properties(field!(properties))?,
                class_methods: self.read_methods(field!(class_methods))?,
                methods: self.read_methods(field!(methods))?,
            },
        })
    }

    fn read_protocol(&self, address: u64) -> Result<Protocol> {
        let read_properties = |index: usize| {
            let offset = offset_of!(abi::Protocol, properties) + index * POINTER_SIZE;
            self.read_properties((address, offset))
        };
        let read_descriptions = |index: usize| {
            let offset = offset_of!(abi::Protocol, methods) + index * POINTER_SIZE;
            self.read_list((address, offset), ListLayout::DESCRIPTIONS, |entry| {
                self.read_selector((entry, offset_of!(abi::Description, selector)))
            })
        };
        let read_members = |protocols, is_optional: bool| -> Result<_> {
            let optional = usize::from(is_optional);
            Ok(Members {
                protocols,
                class_properties: read_properties(2 + optional)?,
                properties: read_properties(optional)?,
                class_methods: read_descriptions(1 + 2 * optional)?,
                methods: read_descriptions(2 * optional)?,
            })
        };
        let adopted = (address, offset_of!(abi::Protocol, adopted));
        Ok(Protocol {
            name: self.read_string(address, offset_of!(abi::Protocol, name))?,
            required: read_members(self.read_protocol_names(adopted)?, false)?,
            optional: read_members(Vec::new(), true)?,
        })
    }

    fn read_ivar(&self, address: u64) -> Result<Ivar> {
        const OWNERSHIPS: [Option<&str>; 4] =
            [None, Some("strong"), Some("weak"), Some("unretained")];
        let flags = self.read_u32(address, offset_of!(abi::Ivar, flags))?;
        Ok(Ivar {
            name: self.read_string(address, offset_of!(abi::Ivar, name))?,
            encoding: self.read_string(address, offset_of!(abi::Ivar, types))?,
            size: self.read_u32(address, offset_of!(abi::Ivar, size))?,
            ownership: OWNERSHIPS[(flags & abi::IVAR_OWNERSHIP_MASK) as usize],
        })
    }

    fn read_methods(&self, list: FieldLocation) -> Result<Vec<Member>> {
        self.read_list(list, ListLayout::METHODS, |entry| {
            self.read_selector((entry, offset_of!(abi::Method, selector)))
        })
    }

    fn read_properties(&self, list: FieldLocation) -> Result<Vec<Member>> {
        self.read_list(list, ListLayout::PROPERTIES, |entry| {
            Ok(Member {
                name: self.read_string(entry, offset_of!(abi::Property, name))?,
                encoding: self.read_string(entry, offset_of!(abi::Property, attributes))?,
            })
        })
    }

    fn read_protocol_names(&self, list: FieldLocation) -> Result<Vec<String>> {
        let name_offset = offset_of!(abi::Protocol, name);
        let names = self.read_list(list, ListLayout::PROTOCOLS, |entry| {
            self.read_referenced_name((entry, 0), name_offset, "._OBJC_PROTOCOL_")
        })?;
        Ok(names.into_iter().flatten().collect())
    }

    /// Reads the selector that `field` points to.
    fn read_selector(&self, field: FieldLocation) -> Result<Member> {
        let selector = self.read_non_null_pointer(field)?;
        Ok(Member {
            name: self.read_string(selector, offset_of!(Selector, name))?,
            encoding: self.read_string(selector, offset_of!(Selector, types))?,
        })
    }

    fn read_non_null_pointer(&self, (address, offset): FieldLocation) -> Result<u64> {
        self.read_local_pointer(address, offset)?
            .context("malformed image: a required metadata pointer is null")
    }

    /// Reads the name of the class or protocol that a field points to, whether local or imported.
    fn read_referenced_name(
        &self,
        (address, offset): FieldLocation,
        name_offset: usize,
        prefix: &str,
    ) -> Result<Option<String>> {
        let strip_prefix = |symbol: &str| symbol.strip_prefix(prefix).unwrap_or(symbol).to_owned();
        Ok(match self.read_pointer(address, offset)? {
            Pointer::Local(0) => None,
            Pointer::Import(symbol) => Some(strip_prefix(symbol)),
            Pointer::Local(target) => Some(match self.find_copy_relocation(target) {
                Some(symbol) => strip_prefix(symbol),
                None => self.read_string(target, name_offset)?,
            }),
        })
    }

    fn read_list<T>(
        &self,
        (address, offset): FieldLocation,
        layout: ListLayout,
        read_entry: impl Fn(u64) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(head) = self.read_local_pointer(address, offset)? else {
            return Ok(Vec::new());
        };
        let field = |offset| self.read_u32(head, offset).map(u64::from);
        let (count, stride) = (
            field(layout.count_offset)?,
            layout
                .stride_offset
                .map_or(Ok(POINTER_SIZE as u64), field)?,
        );
        (0..count)
            .map(|index| {
                read_entry(head.wrapping_add(layout.entries_offset as u64 + index * stride))
            })
            .collect()
    }
}
