//! The encodings here are what clang 14, clang 19 and GCC 12 emit, unless marked otherwise.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::attributes::{self, Attribute};
use super::*;

fn parse_type(text: &str) -> Type<'_> {
    Type::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn parse_signature(text: &str) -> Signature<'_> {
    Signature::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn parse_fields(text: &str) -> Vec<Field<'_>> {
    let Kind::Record(record) = parse_type(text).kind() else {
        panic!("{text} is not a struct or union")
    };
    record.fields().unwrap().collect()
}

#[test]
fn layout_returns_expected_size_and_alignment() {
    for (text, size, align) in [
        ("v", 0, 1),
        ("B", 1, 1),
        ("D", 16, 16),
        ("T", 16, 16),
        ("jD", 32, 16),
        ("jc", 2, 1),
        ("Ajf", 8, 8),
        ("Ajd", 16, 16),
        ("AjD", 32, 16),
        ("A{Three=[3c]}", 4, 4),
        ("^", 8, 8),
        ("^r^ri", 8, 8),
        ("^{Huge=[9223372036854775807q]}", 8, 8),
        ("@?<@\"A\"@?@\"<P>\"@?<v@?i>{L=^{L}b256i3}>", 8, 8),
        ("[2[3i]]", 24, 4),
        ("![32,32f]", 32, 32),
        ("{V=c![16,16f]i}", 48, 16),
        ("{Empty=}", 0, 1),
        ("{Flexible=i[0c]}", 4, 4),
        ("{B=b0c1b1q40b64i0cb72i3b75B1}", 16, 8),
        ("(U=b0i3[5c])", 8, 4),
        ("b896i3", 4, 4),
        ("{NeXT=b30b3ib40}", 24, 8),
        ("{pair<int, char>=ic}", 8, 4),
        ("(U<void (int), '=', '>', '\\'', auto () -> int>=ic)", 4, 4),
        ("{T<'}'>=i}", 4, 4),
    ] {
        let layout = parse_type(text).layout().unwrap();
        assert_eq!((layout.size(), layout.align()), (size, align), "{text}");
    }
}

#[test]
fn layout_fails_for_unsized_and_oversized_types() {
    for text in [
        "?",
        " ",
        "{Opaque}",
        "{AT=cA{S3}}",
        "{VA=[2]}",
        "{S=\"v\"\"i\"i}",
    ] {
        assert_eq!(parse_type(text).layout(), Err(Error::Unsized), "{text}");
    }
    for text in [
        "[9223372036854775807q]",
        "[4294967296[4294967296c]]",
        "{S=b18446744073709551615i9}",
    ] {
        assert_eq!(parse_type(text).layout(), Err(Error::TooLarge), "{text}");
    }
}

#[test]
fn parse_errors_report_cause_and_position() {
    for (text, message) in [
        ("", "the type encoding is empty"),
        ("{S=i", "the type encoding ends in the middle of a type"),
        ("@\"Name", "the type encoding ends in the middle of a type"),
        ("{S=iz}", "unexpected `z` at byte 4 of the type encoding"),
        ("{S=i)", "unexpected `)` at byte 4 of the type encoding"),
        ("ii", "unexpected `i` at byte 1 of the type encoding"),
        ("[i]", "unexpected `i` at byte 1 of the type encoding"),
        ("![16,3f]", "unexpected `3` at byte 5 of the type encoding"),
        (
            "[99999999999999999999i]",
            "the encoded type is too large for the address space",
        ),
    ] {
        assert_eq!(
            Type::parse(text.as_bytes()).unwrap_err().to_string(),
            message,
            "{text}"
        );
    }
}

#[test]
fn parse_rejects_nesting_beyond_max_depth() {
    for (open, close) in [
        ("^", ""),
        ("j", ""),
        ("[1", "]"),
        ("{S=", "}"),
        ("@?<", ">"),
    ] {
        let nested = |depth| format!("{}i{}", open.repeat(depth), close.repeat(depth));
        let deepest = nested(MAX_DEPTH);
        assert!(parse_type(&deepest).abi_eq(parse_type(&deepest)));
        for depth in [MAX_DEPTH + 1, 100_000] {
            assert_eq!(Type::parse(nested(depth).as_bytes()), Err(Error::TooDeep));
        }
    }
}

#[test]
fn parse_distinguishes_field_names_from_class_names() {
    let actual: Vec<_> =
        parse_fields(r#"{L="x"@"a"@"A""p"^@"b"b192i3""b195i2"r"[1@"A"]"z"@"<P>"}"#)
            .iter()
            .map(|field| {
                let name = field.name.unwrap().escape_ascii();
                format!(
                    "{name} {} {}.{}",
                    field.ty,
                    field.offset.unwrap(),
                    field.shift
                )
            })
            .collect();
    let expected = [
        "x @ 0.0",
        "a @\"A\" 8.0",
        "p ^@ 16.0",
        "b b192i3 24.0",
        " b195i2 24.3",
        "r [1@\"A\"] 32.0",
        "z @\"<P>\" 40.0",
    ];
    assert_eq!(actual, expected);
    assert_eq!(parse_fields(r#"{L=@@"A"@}"#).len(), 3);
}

#[test]
fn field_offsets_are_none_from_first_unsized_field() {
    let offsets: Vec<_> = parse_fields("{S=cs{Opaque}i}")
        .iter()
        .map(|field| field.offset)
        .collect();
    assert_eq!(offsets, [Some(0), Some(2), None, None]);
}

#[test]
fn object_encoding_yields_class_and_protocol_names() {
    for (text, class, protocols) in [
        ("@", None, &[][..]),
        ("@\"A\"", Some("A"), &[]),
        ("@\"<P>\"", None, &["P"]),
        ("@\"A<P><Q>\"", Some("A"), &["P", "Q"]),
    ] {
        let Kind::Object(object) = parse_type(text).kind() else {
            panic!("{text} is not an object type")
        };
        assert_eq!(object.class_name(), class.map(str::as_bytes));
        assert!(
            object
                .protocols()
                .eq(protocols.iter().map(|name| name.as_bytes()))
        );
    }
}

#[test]
fn signature_parses_into_return_and_argument_types() {
    for (text, expected) in [
        ("v", "v"),
        ("v@", "v|@"),
        (
            "Vv40@0:8nO@\"A<P>\"16o^@24@?<v@?i>32",
            "Vv|@|:|nO@\"A<P>\"|o^@|@?<v@?i>",
        ),
        // Written by hand, or by older compilers.
        ("v12@+8:+12i-4", "v|@|:|i"),
        ("v8@0:4@8@12", "v|@|:|@|@"),
        ("v0@0:8@16@160", "v|@|:|@|@"),
        // Vectors, whose types clang omits.
        ("48@0:816i32^36Ai44", "|@|:||i|^|Ai"),
        ("v144@0:8164880112", "v|@|:||||"),
        ("v24@?08", "v|@?|"),
        ("v1036@0:8{S=[1000c]}16i10161020", "v|@|:|{S=[1000c]}|i|"),
        ("v2068@0:8{Vectors=}16i2064", "v|@|:|{Vectors=}|i"),
    ] {
        let parsed = parse_signature(text);
        let types = [parsed.return_type()].into_iter().chain(parsed.arguments());
        assert_eq!(
            types.map(|ty| ty.to_string()).collect::<Vec<_>>().join("|"),
            expected
        );
    }
    assert_eq!(Signature::parse(b""), Err(Error::Empty));
    assert_eq!(
        Signature::parse(b"v@:}"),
        Err(Error::Unexpected { byte: b'}', at: 3 })
    );
}

#[test]
fn array_argument_decays_to_pointer() {
    let array = parse_signature("v24@0:8[30i]16")
        .arguments()
        .last()
        .unwrap();
    assert_eq!(array.kind(), Kind::Pointer(parse_type("i")));
    assert_eq!(array.layout().unwrap().size(), 8);
    assert!(array.abi_eq(parse_type("^i")));
}

#[test]
fn abi_eq_accepts_only_compatible_types() {
    let equal = "q Q, l q, i I, B C, r* ^C, @ @\"A\", @? @?<v@?>, ^{S} ^{S=ii}, ^{S=} ^{S=ii}, \
        ^^{L} ^^{L=^{L}}, ^v ^{S=i}, ^? ^v, {NSPoint=dd} {CGPoint=\"x\"d\"y\"d}, Ai i, \
        {S=b3b4} {S=b0I3b3I4}, A{S} A{S}, ^{S={T}i} ^{S={T=d}i}";
    let unequal = "i q, c C, s S, f i, d q, d D, @ q, @ ^v, @ #, @ @?, : *, v i, ^i ^d, ^@ ^q, \
        ^{S} ^{T=i}, ^{S=i} ^{S=d}, {S=ii} {S=iii}, {S=if} {S=fi}, {S=i} (S=i), [2i] [3i], \
        jf d, Ajf jf, ? ?, {S=} {S=i}, {S=b0i3} {S=b1i3}, ![16,16f] ![32,32f], {?} {?}";
    for (pairs, expected) in [(equal, true), (unequal, false)] {
        for (a, b) in pairs.split(", ").map(|pair| pair.split_once(' ').unwrap()) {
            assert_eq!(parse_type(a).abi_eq(parse_type(b)), expected, "{a} and {b}");
            assert_eq!(parse_type(b).abi_eq(parse_type(a)), expected, "{b} and {a}");
        }
    }
    assert!(parse_signature("Q24@0:8@\"A\"16").abi_eq(parse_signature("q@:@")));
    for other in ["v@", "v@:i", "i@:", "v32@0:816"] {
        assert!(
            !parse_signature("v@:").abi_eq(parse_signature(other)),
            "{other}"
        );
    }
}

fn create_attribute<'a>(name: &'a str, value: &'a str) -> Attribute<'a> {
    Attribute {
        name: name.as_bytes(),
        value: value.as_bytes(),
    }
}

#[test]
fn attribute_parser_splits_at_commas_outside_type() {
    for (text, expected) in [
        ("", &[][..]),
        (
            "T@?,C,Gg,Ss:,V_k",
            &[("T", "@?"), ("C", ""), ("G", "g"), ("S", "s:"), ("V", "_k")],
        ),
        ("T![16,16f],R", &[("T", "![16,16f]"), ("R", "")]),
        ("T,R", &[("T", ""), ("R", "")]),
        ("T^,R", &[("T", "^"), ("R", "")]),
        (",\"long\"value,,N,", &[("long", "value"), ("N", "")]),
    ] {
        let expected = expected
            .iter()
            .map(|&(name, value)| create_attribute(name, value));
        assert!(attributes::parse(text.as_bytes()).eq(expected), "{text}");
    }
}

#[test]
fn attribute_builder_orders_type_first_and_ivar_last() {
    let input = [
        ("V", "_x"),
        ("N", ""),
        ("long", "v"),
        ("T", "{p<a, b>=i}"),
        ("C", ""),
    ];
    let built = attributes::build(input.map(|(name, value)| create_attribute(name, value)));
    assert_eq!(built.unwrap(), b"T{p<a, b>=i},N,\"long\"v,C,V_x");
    for (name, value) in [("G", "a,R"), ("", "x"), ("a\"b", ""), (",", "")] {
        assert_eq!(
            attributes::build([create_attribute(name, value)])
                .unwrap_err()
                .name,
            name
        );
    }
}

/// Generates encodings of types that have a layout.
fn generate_sized_type() -> impl Strategy<Value = String> {
    let leaves = [
        "c", "S", "i", "Q", "t", "f", "d", "D", "B", "*", "#", ":", "jf", "Ajd", "@\"A\"",
    ];
    prop::sample::select(leaves.to_vec())
        .prop_map(String::from)
        .prop_recursive(4, 32, 5, |inner| {
            let members = || prop::collection::vec(inner.clone(), 0..5);
            let add_field_names =
                |members: Vec<String>| members.iter().flat_map(|ty| ["\"n\"", ty]).collect();
            prop_oneof![
                inner.clone().prop_map(|pointee| format!("r^{pointee}")),
                (0..4, inner.clone()).prop_map(|(len, element)| format!("[{len}{element}]")),
                members().prop_map(|members| format!("(?={})", members.concat())),
                members()
                    .prop_map(add_field_names)
                    .prop_map(|body: String| format!("{{S={body}}}")),
            ]
        })
}

/// Calls `abi_eq`, `kind` and `layout` on `ty` and, recursively, on the types that it contains.
fn traverse_type(ty: Type<'_>) {
    let _ = ty.abi_eq(ty);
    match ty.kind() {
        Kind::Pointer(inner)
        | Kind::Complex(inner)
        | Kind::Vector(inner)
        | Kind::Array { element: inner, .. } => traverse_type(inner),
        Kind::Block(Some(block)) => block
            .arguments()
            .chain([block.return_type()])
            .for_each(traverse_type),
        Kind::Record(record) => {
            for field in record.fields().into_iter().flatten() {
                if let Ok(record_layout) = ty.layout() {
                    assert!(field.offset.unwrap() <= record_layout.size());
                }
                traverse_type(field.ty);
            }
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn signature_round_trips_types(types in prop::collection::vec(generate_sized_type(), 1..6)) {
        let text = types.concat();
        let parsed = parse_signature(&text);
        prop_assert_eq!(parsed.return_type(), parse_type(&types[0]));
        prop_assert!(parsed.arguments().map(|ty| ty.to_string()).eq(types[1..].iter().cloned()));
        prop_assert!(parsed.abi_eq(parsed));
    }

    #[test]
    fn struct_fields_are_aligned_and_disjoint(members in prop::collection::vec(generate_sized_type(), 0..8)) {
        let text = format!("{{S={}}}", members.concat());
        let mut end = 0;
        for field in parse_fields(&text) {
            let (offset, layout) = (field.offset.unwrap(), field.ty.layout().unwrap());
            prop_assert!(offset >= end && offset - end < layout.align());
            prop_assert!(offset.is_multiple_of(layout.align()));
            end = offset + layout.size();
        }
        let record_layout = parse_type(&text).layout().unwrap();
        prop_assert_eq!(record_layout.size(), end.next_multiple_of(record_layout.align()));
    }

    #[test]
    fn corrupted_encoding_is_rejected_or_traversed_without_panic(
        text in generate_sized_type(),
        edits in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index)>(), 1..3),
    ) {
        let mut text = text.into_bytes();
        for (index, byte) in edits {
            let index = index.index(text.len());
            text[index] = *byte.get(b"{}()[]<>\"=^@?!,'bjA019 \xff");
        }
        if let Ok(parsed) = Signature::parse(&text) {
            parsed.arguments().chain([parsed.return_type()]).for_each(traverse_type);
        }
        text.insert(0, b'T');
        prop_assert_eq!(attributes::parse(&text).next().unwrap().name, b"T");
    }
}
