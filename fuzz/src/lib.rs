//! Fuzz targets. Each accepts arbitrary bytes and panics if the parser violates an invariant.

use hotsend::encoding::{Kind, Signature, Type, attributes};

#[allow(
    dead_code,
    missing_docs,
    reason = "it is private to the crate that ships it"
)]
#[path = "../../src/foundation/values/string/format_parser.rs"]
mod format_parser;

/// A fuzz target for one parser.
pub struct Target {
    /// The target name that `make fuzz` uses.
    pub name: &'static str,
    /// Checks one input, and returns `true` if the parser accepted it.
    pub run: fn(&[u8]) -> bool,
    /// Returns valid inputs for the initial corpus.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// All fuzz targets.
pub const TARGETS: &[Target] = &[
    Target {
        name: "encodings",
        run: fuzz_encoding,
        seeds: || {
            to_byte_vectors(&[
                r#"{Outer="a"[3^{In=}]"b"(U=jdAi)"c"b64I3"o"@"NSArray<P><Q>"}"#,
                "v48@0:8r*16@?<q@?{P=dD}>24![16,16f]32",
            ])
        },
    },
    Target {
        name: "attributes",
        run: fuzz_attributes,
        seeds: || {
            to_byte_vectors(&[
                r#"T@"NSString",C,N,GisOn,V_name"#,
                r#"T{pair<int, char>=ic},"long"x,R"#,
            ])
        },
    },
    Target {
        name: "formats",
        run: fuzz_format_string,
        seeds: || {
            to_byte_vectors(&[
                "%@ has %-08.3f%% of %*.*lld, %Lg %ls %C %p",
                "%2$@ %1$#*3$zx",
            ])
        },
    },
    Target {
        name: "archives",
        run: fuzz_archive,
        seeds: || vec![include_bytes!("values.archive").into()],
    },
];

fn fuzz_archive(input: &[u8]) -> bool {
    let value = hotsend::autoreleasepool(|| hotsend::foundation::unarchive_values(input));
    value
        .inspect_err(|error| assert!(!error.cause().is_empty()))
        .is_ok()
}

fn to_byte_vectors(to_byte_vectors: &[&str]) -> Vec<Vec<u8>> {
    to_byte_vectors
        .iter()
        .map(|text| text.as_bytes().to_vec())
        .collect()
}

fn fuzz_encoding(input: &[u8]) -> bool {
    let signature = Signature::parse(input).map(check_signature);
    let ty = Type::parse_prefix(input).map(|(ty, rest)| {
        assert!(input.ends_with(rest) && ty.as_bytes().len() + rest.len() <= input.len());
        // `abi_eq` must be symmetric.
        if let Ok((other, _)) = Type::parse_prefix(rest) {
            assert_eq!(ty.abi_eq(other), other.abi_eq(ty));
        }
        check_type(ty);
    });
    signature.is_ok() || ty.is_ok()
}

fn check_signature(signature: Signature<'_>) {
    signature
        .arguments()
        .chain([signature.return_type()])
        .for_each(check_type);
}

/// Checks that every component of `ty` parses and that each field lies within its record.
fn check_type(ty: Type<'_>) {
    let layout = ty.layout().ok();
    match ty.kind() {
        Kind::Pointer(inner)
        | Kind::Complex(inner)
        | Kind::Vector(inner)
        | Kind::Array { element: inner, .. } => check_type(inner),
        Kind::Block(Some(signature)) => check_signature(signature),
        Kind::Object(object) => assert!(object.protocols().count() <= ty.as_bytes().len()),
        Kind::Record(record) => {
            for field in record.fields().into_iter().flatten() {
                check_type(field.ty);
                if let (Some(record_layout), Some(offset), Ok(field_layout)) =
                    (layout, field.offset, field.ty.layout())
                    && !matches!(field.ty.kind(), Kind::BitField(_))
                {
                    assert!(offset + field_layout.size() <= record_layout.size());
                }
            }
        }
        _ => {}
    }
}

/// Checks that attributes round-trip through `build` and `parse`, ignoring order.
fn fuzz_attributes(input: &[u8]) -> bool {
    let parse_sorted = |text| {
        let mut pairs: Vec<_> = attributes::parse(text)
            .map(|attribute| (attribute.name.to_vec(), attribute.value.to_vec()))
            .collect();
        pairs.sort();
        pairs
    };
    let written = attributes::build(attributes::parse(input));
    if let Ok(written) = &written {
        assert_eq!(parse_sorted(&written[..]), parse_sorted(input));
    }
    written.is_ok()
}

/// Checks that a format string reads every argument it declares, with the declared passing class.
fn fuzz_format_string(input: &[u8]) -> bool {
    use format_parser::{ArgumentClass, Count, Kind, Segment};
    let text = String::from_utf8_lossy(input);
    let Ok(format) = format_parser::parse_format(&text) else {
        return false;
    };
    let mut is_used = vec![false; format.arguments.len()];
    let mut read = |index: usize, class| {
        assert_eq!(format.arguments[index], class);
        is_used[index] = true;
    };
    for segment in &format.segments {
        let Segment::Conversion(conversion) = segment else {
            continue;
        };
        read(
            conversion.argument,
            match conversion.kind {
                Kind::Float { is_long: true, .. } => ArgumentClass::LongDouble,
                Kind::Float { .. } => ArgumentClass::Double,
                _ => ArgumentClass::Word,
            },
        );
        for count in [conversion.width, conversion.precision]
            .into_iter()
            .flatten()
        {
            match count {
                Count::Literal(number) => assert!(number <= format_parser::MAX_NUMBER),
                Count::Argument(index) => read(index, ArgumentClass::Word),
            }
        }
    }
    assert!(is_used.iter().all(|&is_read| is_read));
    true
}

#[test]
fn targets_accept_seeds_and_do_not_panic_on_mutations() {
    let mut random = fastrand::Rng::with_seed(1);
    for target in TARGETS {
        for seed in (target.seeds)() {
            assert!(
                (target.run)(&seed),
                "{} rejected the seed {}",
                target.name,
                seed.escape_ascii()
            );
            for _ in 0..1000 {
                let mut mutant = seed.clone();
                for _ in 0..random.usize(1..4) {
                    mutant[random.usize(..seed.len())] = seed[random.usize(..seed.len())];
                }
                (target.run)(&mutant[..random.usize(seed.len() / 2..=seed.len())]);
            }
        }
    }
}
