//! Random C types.

use std::fmt;
use std::ops::RangeInclusive;

use fastrand::Rng;

/// How the generated types are used, which restricts their contents.
#[derive(Clone, Copy, PartialEq)]
pub enum TypeUsage {
    /// `@encode`: only what clang's encodings describe in full.
    Encoded,
    /// Ivars: anything.
    Stored,
    /// Arguments and results. Each type `T` gets `fill_T(T *)` and `are_equal_T(T *, T *)`.
    Passed { widest_vector: usize },
    /// Arguments and results that an encoding describes in full.
    Invoked,
}

impl TypeUsage {
    fn is_passed(self) -> bool {
        matches!(self, TypeUsage::Passed { .. } | TypeUsage::Invoked)
    }

    fn is_encoded(self) -> bool {
        matches!(self, TypeUsage::Encoded | TypeUsage::Invoked)
    }
}

/// A field or an ivar.
#[derive(Clone)]
pub struct Member {
    /// Empty for an unnamed bitfield.
    pub name: String,
    pub ty: String,
    pub width: Option<u32>,
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, ty, width } = self;
        match width {
            Some(width) => write!(f, "{ty} {name} : {width};"),
            None => write!(f, "{ty} {name};"),
        }
    }
}

/// Returns the declarations of `members`, on one line.
pub fn format_declarations(members: &[Member]) -> String {
    members
        .iter()
        .map(Member::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

const INTEGERS: [(&str, u32); 9] = [
    ("_Bool", 1),
    ("signed char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long", 64),
    ("unsigned long long", 64),
];

const OTHER_SCALARS: [&str; 14] = [
    "float",
    "float",
    "double",
    "double",
    "long double",
    "__int128",
    "unsigned __int128",
    "_Complex float",
    "_Complex double",
    "_Complex long double",
    "_Complex short",
    "char *",
    "SEL",
    "id",
];

/// Generates types, and collects their definitions.
pub struct TypeGenerator {
    pub rng: Rng,
    /// The definitions of all types so far.
    pub source: String,
    usage: TypeUsage,
    type_count: usize,
}

impl TypeGenerator {
    pub fn new(seed: u64, usage: TypeUsage) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            source: String::new(),
            usage,
            type_count: 0,
        }
    }

    /// Generates a non-array type nested at most `depth` levels.
    pub fn generate_value_type(&mut self, depth: u32) -> String {
        let passed = self.usage.is_passed();
        match self.rng.u32(..16) {
            0..3 if depth > 0 => self.generate_record("struct", depth).0,
            3 if depth > 0 => self.generate_record("union", depth).0,
            4 if depth > 0 && !passed => {
                let pointee = self.generate_object_type(depth - 1);
                self.define_plain_type(&format!("{pointee} *"), "")
            }
            5 if !passed => self.generate_atomic(),
            6 if !self.usage.is_encoded() => self.generate_vector(),
            7 if self.usage == TypeUsage::Stored && self.rng.u32(..3) == 0 => {
                self.generate_over_aligned()
            }
            _ => self.generate_scalar(),
        }
    }

    /// Generates a type nested at most `depth` levels, which may be an array, even of length 0.
    pub fn generate_object_type(&mut self, depth: u32) -> String {
        if depth == 0 || self.rng.u32(..6) > 0 {
            return self.generate_value_type(depth);
        }
        let (element, len) = (self.generate_object_type(depth - 1), self.rng.usize(..4));
        let name = self.define_typedef(&element, &format!("[{len}]"));
        let loop_header = format!("for (int i = 0; i < {len}; i++)");
        self.emit_fill_and_compare(
            &name,
            &format!("{loop_header} fill_{element}(*a + i);"),
            &format!("{loop_header} same &= are_equal_{element}(*a + i, *b + i);"),
        );
        name
    }

    pub fn generate_scalar(&mut self) -> String {
        let base = if self.rng.bool() {
            self.choose_random(&INTEGERS).0
        } else {
            self.choose_random(&OTHER_SCALARS)
        };
        self.define_scalar(base)
    }

    /// Defines a typedef for the C scalar type `base`.
    pub fn define_scalar(&mut self, base: &str) -> String {
        // These types have invalid bit patterns, or padding that a copy need not preserve.
        let value = match base {
            "_Bool" => "random() & 1",
            "long double" => "random() / 3.0L",
            "_Complex long double" => "__builtin_complex(random() / 3.0L, random() / 7.0L)",
            _ => return self.define_plain_type(base, ""),
        };
        let name = self.define_typedef(base, "");
        self.emit_fill_and_compare(&name, &format!("*a = {value};"), "same = *a == *b;");
        name
    }

    pub fn generate_vector(&mut self) -> String {
        let widest = match self.usage {
            TypeUsage::Passed { widest_vector } => widest_vector,
            _ => 64,
        };
        let size = self.choose_random(&[8, 16, 32, 64, 64]).min(widest);
        let lane = self.choose_random(&["float", "int", "short"]);
        self.define_plain_type(lane, &format!(" __attribute__((vector_size({size})))"))
    }

    fn generate_atomic(&mut self) -> String {
        // Clang encodes an atomic struct by its name alone.
        let inner = if self.usage == TypeUsage::Stored && self.rng.bool() {
            format!("struct {{ char bytes[{}]; }}", self.rng.usize(1..20))
        } else {
            self.generate_scalar()
        };
        self.define_plain_type(&format!("_Atomic({inner})"), "")
    }

    fn generate_over_aligned(&mut self) -> String {
        let (inner, align) = (
            self.generate_scalar(),
            self.choose_random(&[16, 32, 64, 256]),
        );
        self.define_plain_type(
            &format!("struct {{ _Alignas({align}) {inner} inner; }}"),
            "",
        )
    }

    /// Generates a `struct` or `union`, and returns its name and fields.
    pub fn generate_record(&mut self, keyword: &str, depth: u32) -> (String, Vec<Member>) {
        let fields = self.generate_members(0..=4, depth - 1);
        let name = self.define_typedef(
            &format!("{keyword} {{ {} }}", format_declarations(&fields)),
            "",
        );
        let active_field_count = if keyword == "union" { 1 } else { fields.len() };
        let (mut fill, mut compare) = (String::new(), String::new());
        for Member { name, ty, width } in fields
            .iter()
            .filter(|f| !f.name.is_empty())
            .take(active_field_count)
        {
            if width.is_some() {
                fill += &format!("a->{name} = random(); ");
                compare += &format!("same &= a->{name} == b->{name}; ");
            } else {
                fill += &format!("fill_{ty}(&a->{name}); ");
                compare += &format!("same &= are_equal_{ty}(&a->{name}, &b->{name}); ");
            }
        }
        self.emit_fill_and_compare(&name, &fill, &compare);
        (name, fields)
    }

    /// Generates members `m0`, `m1` and so on. Bitfields come in runs, to share storage units.
    pub fn generate_members(&mut self, count: RangeInclusive<usize>, depth: u32) -> Vec<Member> {
        let mut in_run = false;
        (0..self.rng.usize(count))
            .map(|index| {
                let name = format!("m{index}");
                in_run = self.rng.u32(..6) < if in_run { 4 } else { 1 };
                if in_run {
                    self.generate_bit_field(name)
                } else {
                    Member {
                        name,
                        ty: self.generate_object_type(depth),
                        width: None,
                    }
                }
            })
            .collect()
    }

    fn generate_bit_field(&mut self, name: String) -> Member {
        let (ty, bits) = self.choose_random(&INTEGERS);
        let width = self.rng.u32(1..=bits);
        let (name, width) = match self.rng.u32(..10) {
            0 => (String::new(), 0),
            // An encoding does not say that a bitfield is unnamed, which changes the alignment.
            1 if !self.usage.is_encoded() => (String::new(), width),
            _ => (name, width),
        };
        Member {
            name,
            ty: ty.into(),
            width: Some(width),
        }
    }

    pub fn choose_random<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Defines a type that has no padding and for which every bit pattern is valid.
    fn define_plain_type(&mut self, prefix: &str, suffix: &str) -> String {
        let name = self.define_typedef(prefix, suffix);
        self.emit_fill_and_compare(
            &name,
            "fill_bytes(a, sizeof *a);",
            "same = !memcmp(a, b, sizeof *a);",
        );
        name
    }

    fn define_typedef(&mut self, prefix: &str, suffix: &str) -> String {
        self.type_count += 1;
        let name = format!("T{}", self.type_count);
        self.source += &format!("typedef {prefix} {name}{suffix};\n");
        name
    }

    fn emit_fill_and_compare(&mut self, ty: &str, fill: &str, compare: &str) {
        if self.usage.is_passed() {
            self.source += &format!(
                "static inline void fill_{ty}({ty} *a) {{ {fill} }}\n\
                 static inline bool are_equal_{ty}({ty} *a, {ty} *b) \
                 {{ bool same = true; {compare} return same; }}\n"
            );
        }
    }
}
