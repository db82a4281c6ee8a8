//! Collects a class's ivars and properties by reflection.

use std::ffi::CString;

use rustc_hash::FxHashMap;

use super::bit_fields::{self, PackedBits};
use super::field::Field;
use super::target::Target;
use crate::ext::encoding::{Integer, Kind, Type, attributes};
use crate::ext::ffi::{CallInterface, Slot};
use crate::foundation::coding::{CodingResult, DataError};
use crate::foundation::object::resolve_imp;
use crate::foundation::{NSArray, NSDictionary, NSNumber, NSString, kvc};
use crate::{Class, Ivar, Message, Object, Ownership, Property, Result, Retained, Sel};

// SAFETY: a compiled `hs_keys` has this signature by convention.
pub static KEYS: Message<(), Option<Retained<NSDictionary>>> =
    unsafe { Message::foreign("hs_keys") };
// SAFETY: a compiled `hs_classes` has this signature by convention.
pub static CLASSES: Message<(), Option<Retained<NSDictionary>>> =
    unsafe { Message::foreign("hs_classes") };
// SAFETY: a compiled `hs_ignoredNames` has this signature by convention.
pub static IGNORED: Message<(), Option<Retained<NSArray>>> =
    unsafe { Message::foreign("hs_ignoredNames") };
// SAFETY: a compiled `hs_rejectsUnknownKeys` has this signature by convention.
pub static IS_STRICT: Message<(), bool> = unsafe { Message::foreign("hs_rejectsUnknownKeys") };

/// The ivar that holds a Rust class's state.
const STATE: &[u8] = b"_rustState";

pub fn call_class_hook<R: crate::Returned + Default>(
    class: Class,
    hook: &Message<(), R>,
) -> Result<R> {
    if class.meta().responds_to(hook.sel()) {
        class.send(hook, ())
    } else {
        Ok(R::default())
    }
}

/// An ivar, a property or both, with the model's annotations for it.
#[derive(Default)]
pub struct Member {
    name: String,
    ivar: Option<&'static Ivar>,
    /// The target for direct access to an ivar whose encoding does not describe its storage.
    ivar_target: Option<Target>,
    property: Option<&'static Property>,
    is_rust: bool,
    key: Option<String>,
    class: Option<Class>,
    pub is_ignored: bool,
}

impl Member {
    /// Appends the members declared by `class` to `members`, which holds the inherited ones.
    pub fn collect_members(class: Class, members: &mut Vec<Member>) {
        let (mut ivars, properties) = (
            Vec::from_iter(class.ivars()),
            Vec::from_iter(class.properties()),
        );
        let is_rust = ivars.iter().any(|ivar| ivar.name().to_bytes() == STATE);
        let unnamed_count = ivars.iter().filter(|ivar| ivar.name().is_empty()).count();
        ivars.retain(|ivar| match ivar.name().to_bytes() {
            // An anonymous struct or union, and not an unnamed bit-field.
            b"" => matches!(ivar.types().to_bytes(), [b'{' | b'(', ..]),
            name => ivar.offset() > 0 && name != STATE,
        });
        let owners = FxHashMap::from_iter(properties.iter().rev().filter_map(|property| {
            Some((
                get_property_attribute(property, b"V")?,
                property.name().to_bytes(),
            ))
        }));
        let (inherited_count, mut by_name) = (members.len(), index_by_name(members));
        for ivar in ivars {
            let name = match ivar.name().to_bytes() {
                b"" => b"anonymous",
                name => {
                    (owners.get(name).copied()).unwrap_or(name.strip_prefix(b"_").unwrap_or(name))
                }
            };
            let mut name = String::from_utf8_lossy(name).into_owned();
            // Disambiguate `_x` from `x`, and a subclass's private `_x` from its superclass's.
            while by_name.contains_key(&name) {
                name.insert(0, '_');
            }
            by_name.insert(name.clone(), members.len());
            // The unnamed ivars of a class share one offset variable.
            let has_unknown_offset = ivar.name().is_empty() && unnamed_count > 1;
            members.push(Member {
                name,
                ivar: Some(ivar),
                ivar_target: has_unknown_offset.then_some(Target::Opaque { size: None }),
                ..Member::default()
            });
        }
        let by_ivar = FxHashMap::from_iter(
            (members.iter().zip(0..))
                .filter_map(|(member, index)| Some((member.ivar?.name().to_bytes(), index))),
        );
        for &property in &properties {
            let name = property.name().to_string_lossy().into_owned();
            let backing_index =
                get_property_attribute(property, b"V").and_then(|ivar| by_ivar.get(ivar));
            match backing_index.or_else(|| by_name.get(&name)) {
                Some(&index) => members[index].property = Some(property),
                None => {
                    by_name.insert(name.clone(), members.len());
                    members.push(Member {
                        name,
                        property: Some(property),
                        is_rust,
                        ..Member::default()
                    });
                }
            }
        }
        // The compiler sorts synthesized ivars by size, so restore the declaration order.
        let declaration_indices = FxHashMap::from_iter(
            (properties.iter().enumerate().rev()).map(|(index, property)| (property.name(), index)),
        );
        members[inherited_count..].sort_by_cached_key(|member| {
            (member.property).map(|property| declaration_indices.get(property.name()))
        });
    }

    /// Assigns targets to the bit-fields in `members`, which are all the members of `class`.
    pub fn resolve_bit_fields(class: Class, members: &mut [Member]) -> Result<()> {
        let mut located = Vec::from_iter(members.iter().zip(0..).filter_map(|(member, index)| {
            Some((member.ivar.filter(|ivar| !ivar.name().is_empty())?, index))
        }));
        located.sort_by_key(|(ivar, _)| ivar.offset());
        let (ivars, indices): (Vec<&Ivar>, Vec<usize>) = located.into_iter().unzip();
        for run in bit_fields::find_runs(class, &ivars) {
            let (ivars, indices) = (&ivars[run.indices.clone()], &indices[run.indices]);
            let has_ignored = indices.iter().any(|&index| members[index].is_ignored);
            let mut run_target = Some(match ivars {
                [ivar] if is_unsigned(ivar) && ivar.size <= 8 && !run.bytes.is_empty() => {
                    Target::BitField {
                        size: run.bytes.len(),
                        declared_size: ivar.size,
                    }
                }
                _ => Target::BitFields(PackedBits::new(ivars, run.bytes.clone())),
            });
            for (ivar, &index) in ivars.iter().zip(indices) {
                let member = &mut members[index];
                // The first member without accessors represents the whole run.
                let target = match has_ignored {
                    true => Target::Opaque {
                        size: Some(run.bytes.end - ivar.offset()),
                    },
                    false => {
                        let is_direct = member.find_accessors(class)?.contains(&None);
                        run_target
                            .take_if(|_| is_direct)
                            .unwrap_or(Target::Opaque { size: Some(0) })
                    }
                };
                member.ivar_target = Some(target);
            }
        }
        Ok(())
    }

    /// Applies the annotations of `class` to `members`. Each class in the hierarchy is applied in
    /// turn, so a subclass declares only its additions.
    pub fn apply_annotations(class: Class, members: &mut [Member]) -> CodingResult<()> {
        let by_name = index_by_name(members);
        let mut update_member =
            |name: &Object, update: &dyn Fn(&mut Member) -> CodingResult<()>| {
                let name = name.cast::<NSString>()?;
                let member = by_name
                    .get(&name.to_string())
                    .map(|&index| &mut members[index]);
                let missing_error = || {
                    DataError::new(format_args!(
                        "{class} names \"{name}\", but has no such property or ivar"
                    ))
                };
                update(member.ok_or_else(missing_error)?)
            };
        if let Some(keys) = call_class_hook(class, &KEYS)? {
            for (name, key) in keys.entries()?.iter() {
                update_member(name, &|member| {
                    member.key = Some(key.cast::<NSString>()?.to_string());
                    Ok(())
                })?;
            }
        }
        if let Some(classes) = call_class_hook(class, &CLASSES)? {
            for (name, class_or_name) in classes.entries()?.iter() {
                let by_name = || Class::named(&class_or_name.cast::<NSString>()?.to_string());
                update_member(name, &|member| {
                    member.class = Some(class_or_name.as_class().map_or_else(by_name, Ok)?);
                    Ok(())
                })?;
            }
        }
        if let Some(names) = call_class_hook(class, &IGNORED)? {
            for name in names.items()?.iter() {
                update_member(name, &|member| {
                    member.is_ignored = true;
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn get_attribute(&self, name: &[u8]) -> Option<&'static [u8]> {
        get_property_attribute(self.property?, name)
    }

    /// Returns the selector of the property's getter or setter, if `class` implements it.
    fn find_accessor(
        &self,
        class: Class,
        attribute: &[u8],
        default_name: impl Fn(&str) -> String,
    ) -> Result<Option<Sel>> {
        let Some(property) = self.property else {
            return Ok(None);
        };
        let name = self.get_attribute(attribute).map_or_else(
            || default_name(&property.name().to_string_lossy()).into(),
            <[u8]>::to_vec,
        );
        let sel =
            Sel::register(&CString::new(name).expect("a name from a C string contains no NUL"));
        Ok(resolve_imp(class, sel)?.map(|_| sel))
    }

    /// Returns the getter and the setter.
    fn find_accessors(&self, class: Class) -> Result<[Option<Sel>; 2]> {
        let getter = self.find_accessor(class, b"G", str::to_owned)?;
        let setter = self.find_accessor(class, b"S", |name| {
            format!("set{}:", kvc::capitalize_first(name))
        })?;
        Ok([
            getter,
            setter.filter(|_| self.get_attribute(b"R").is_none()),
        ])
    }

    /// Converts the member to a field. Returns `None` for a computed property.
    pub fn into_field(mut self, class: Class) -> Result<Option<Field>> {
        let parse = |types: Option<&'static [u8]>| Type::parse(types?).ok();
        let ivar_type = parse(self.ivar.map(|ivar| ivar.types().to_bytes()));
        let [mut getter, mut setter] = self.find_accessors(class)?;
        let mut ty = parse(self.get_attribute(b"T"));
        let is_aggregate =
            ty.is_some_and(|ty| matches!(ty.kind(), Kind::Record(_) | Kind::Array { .. }));
        if is_aggregate && self.ivar.is_some() || getter.is_none() || setter.is_none() {
            if self.ivar.is_none() {
                return Ok(None);
            }
            // Use the ivar for both reads and writes, with the ivar's type.
            let is_untyped_id =
                ivar_type.is_some_and(|ty| ty.as_bytes() == b"@") && ty.is_some_and(is_object);
            (getter, setter, ty) = (None, None, if is_untyped_id { ty } else { ivar_type });
        }
        let ownership = match ty {
            Some(ty) if is_object(ty) => self.infer_ownership(setter.is_some()),
            _ => Ownership::Strong,
        };
        let find_interface = |sel| CallInterface::from_sel(class.method(sel?)?.sel()).ok();
        let interfaces = find_interface(getter).zip(find_interface(setter));
        let interfaces = interfaces
            .map(<[_; 2]>::from)
            .filter(|&interfaces| ty.is_some_and(|ty| are_accessors_for_type(interfaces, ty)));
        // The Rust API marks a `u8`, which has the encoding of `bool`.
        let annotated_class = self
            .class
            .or(self.get_attribute(b"byte").map(|_| NSNumber::class()));
        let target = match (ty, setter) {
            (_, None) if let Some(target) = self.ivar_target.take() => target,
            (Some(ty), _) if self.is_rust && ty.kind() == Kind::CString => Target::CText,
            _ if ownership == Ownership::Unretained && !ivar_type.is_some_and(is_object) => {
                Target::Opaque { size: None }
            }
            (Some(ty), Some(_)) => {
                let size = self.find_accessor_size(ty, find_interface(setter));
                match Target::new(ty, size, annotated_class) {
                    Target::Numbers(_) | Target::Opaque { .. } if interfaces.is_none() => {
                        Target::Opaque { size: None }
                    }
                    target => target,
                }
            }
            (Some(ty), None) => {
                Target::new(ty, self.ivar.map_or(0, |ivar| ivar.size), annotated_class)
            }
            (None, _) => Target::Opaque {
                size: self.ivar.filter(|_| setter.is_none()).map(|ivar| ivar.size),
            },
        };
        Ok(Some(Field {
            key: self.key.as_deref().unwrap_or(&self.name).into(),
            name: self.name.into(),
            target,
            ownership,
            getter,
            setter,
            ivar: self.ivar,
            interfaces,
            is_rust: self.is_rust,
        }))
    }

    /// Returns the size of the value that the accessors of a property of type `ty` pass.
    fn find_accessor_size(&self, ty: Type<'_>, setter: Option<&CallInterface>) -> usize {
        let encoded_size = ty.layout().map_or(0, |layout| layout.size());
        // An enum with no fixed type is encoded as `int`, whatever its size.
        match (
            ty.as_bytes(),
            self.ivar,
            setter.and_then(|setter| setter.arguments.get(2)),
        ) {
            (b"i", _, Some(slot)) if slot.mismatch.is_some() => slot.size,
            (b"i", Some(ivar), _) if ivar.types() == c"i" && self.ivar_target.is_none() => {
                ivar.size.min(encoded_size)
            }
            _ => encoded_size,
        }
    }

    /// Returns the ownership. An ivar of unknown ownership is treated as strong, as in key-value
    /// coding.
    fn infer_ownership(&self, has_setter: bool) -> Ownership {
        let has_attribute = |name: &[u8]| self.get_attribute(name).is_some();
        match self.ivar.map_or(Ownership::Unknown, Ivar::ownership) {
            _ if has_attribute(b"W") => Ownership::Weak,
            Ownership::Unknown if has_setter && !has_attribute(b"&") && !has_attribute(b"C") => {
                Ownership::Unretained
            }
            Ownership::Unknown => Ownership::Strong,
            declared => declared,
        }
    }
}

fn index_by_name(members: &[Member]) -> FxHashMap<String, usize> {
    let names = members.iter().map(|member| member.name.clone());
    names.zip(0..).collect()
}

/// Returns `true` if the getter returns, and the setter takes, exactly a value of type `ty`.
fn are_accessors_for_type([getter, setter]: [&CallInterface; 2], ty: Type<'_>) -> bool {
    let is_of_type = |slot: &Slot| slot.mismatch.is_none() && slot.ty.abi_eq(ty);
    matches!(getter.method_arguments(), Some([]))
        && is_of_type(&getter.result)
        && matches!(setter.method_arguments(), Some([slot]) if is_of_type(slot))
}

fn is_unsigned(ivar: &Ivar) -> bool {
    let kind = Type::parse(ivar.types().to_bytes()).map(Type::kind);
    matches!(kind, Ok(Kind::Integer(Integer { signed: false, .. })))
}

fn is_object(ty: Type<'_>) -> bool {
    matches!(ty.kind(), Kind::Object(_))
}

fn get_property_attribute(property: &'static Property, name: &[u8]) -> Option<&'static [u8]> {
    attributes::value(property.attributes().to_bytes(), name)
}
