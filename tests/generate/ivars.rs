//! Chains of classes with random ivars, split between a library and a program.

use std::mem;

use super::types::{Member, TypeGenerator, TypeUsage, format_declarations};

const CHAIN_COUNT: usize = 60;

const DIRECTIVES: &str = "// test: link ivars_library.m\n// test: with ivars_oracle.m\n";

/// The three files of one test.
pub struct Sources {
    /// The classes nearest the root of each chain.
    pub library: String,
    /// Their descendants, and `main`.
    pub program: String,
    /// The same declarations, for a fragile ABI, under which clang fixes every offset itself.
    pub oracle: String,
}

struct Class {
    name: String,
    parent: String,
    /// The ivars in the `@interface`.
    public: Vec<Member>,
    /// The ivars in the `@implementation`, whose names a subclass may use again.
    hidden: Vec<Member>,
}

impl Class {
    fn format_interface(&self) -> String {
        let Self {
            name,
            parent,
            public,
            ..
        } = self;
        format!(
            "@interface {name} : {parent} {{ @public {} }} @end\n",
            format_declarations(public)
        )
    }

    fn format_implementation(&self) -> String {
        let (name, hidden) = (&self.name, format_declarations(&self.hidden));
        format!("@implementation {name} {{ @public {hidden} }} @end\n")
    }

    /// Returns a `struct ClassLayout` called `{name}_{suffix}`, which accesses the ivars at the offsets
    /// that its translation unit uses.
    fn format_layout(&self, suffix: &str, size: &str) -> String {
        let name = &self.name;
        let (mut setters, mut rows) = (String::new(), String::new());
        for ivar in self
            .public
            .iter()
            .chain(&self.hidden)
            .filter(|ivar| !ivar.name.is_empty())
        {
            let kind = if ivar.width.is_some() {
                "BITS"
            } else {
                "BYTES"
            };
            setters += &format!("DEFINE_SETTER_{kind}({name}, {})\n", ivar.name);
            rows += &format!("{kind}({name}, {}, {}), ", ivar.name, ivar.ty);
        }
        format!(
            "{setters}const struct ClassLayout {name}_{suffix} = \
             {{\"{name}\", {size}, (const struct IvarAccessor[]){{{rows}{{0}}}}}};\n"
        )
    }
}

/// Returns a chain of classes, root first, and how many of them are in the library.
fn generate_class_chain(
    types: &mut TypeGenerator,
    number: usize,
    has_hidden_ivars: bool,
) -> (Vec<Class>, usize) {
    let chain_length = types.rng.usize(1..=5);
    let library_class_count = types.rng.usize(..=chain_length);
    let mut parent = String::from("Root");
    let classes = (0..chain_length).map(|level| {
        let depth = types.choose_random(&[0, 0, 2]);
        let mut public = types.generate_members(0..=5, depth);
        // A trailing `char` leaves tail padding; a leading one moves into the superclass's padding.
        if types.rng.bool() {
            let byte = Member {
                name: "byte".into(),
                ty: "char".into(),
                width: None,
            };
            public.insert(types.choose_random(&[0, public.len()]), byte);
        }
        let public_count = if has_hidden_ivars {
            types.rng.usize(..=public.len())
        } else {
            public.len()
        };
        let mut hidden = public.split_off(public_count);
        // Names must differ only among the ivars that one file can see.
        let level_in_file = if level < library_class_count {
            level
        } else {
            level - library_class_count
        };
        add_suffix(&mut public, &format!("_{level}"));
        add_suffix(&mut hidden, &format!("_hidden{level_in_file}"));
        let name = format!("C{number}_{level}");
        Class {
            parent: mem::replace(&mut parent, name.clone()),
            name,
            public,
            hidden,
        }
    });
    (classes.collect(), library_class_count)
}

fn add_suffix(ivars: &mut [Member], suffix: &str) {
    for ivar in ivars.iter_mut().filter(|ivar| !ivar.name.is_empty()) {
        ivar.name += suffix;
    }
}

pub fn generate_sources(seed: u64) -> Sources {
    let mut types = TypeGenerator::new(seed, TypeUsage::Stored);
    let [
        mut library,
        mut program,
        mut oracle,
        mut interfaces,
        mut checks,
    ] = [const { String::new() }; 5];
    for number in 0..CHAIN_COUNT {
        let has_hidden_ivars = number % 2 == 1;
        // Clang's layout is ambiguous for a class whose ancestors have hidden ivars.
        let mut has_exact_layout = !has_hidden_ivars;
        let (classes, library_class_count) =
            generate_class_chain(&mut types, number, has_hidden_ivars);
        let mut ancestor_layouts = String::new();
        for (level, class) in classes.iter().enumerate() {
            let name = &class.name;
            interfaces += &class.format_interface();
            interfaces +=
                &format!("extern const struct ClassLayout {name}_loaded, {name}_fixed;\n");
            let file = if level < library_class_count {
                &mut library
            } else {
                &mut program
            };
            *file += &(class.format_implementation() + &class.format_layout("loaded", "0"));
            ancestor_layouts += &format!("&{name}_loaded, ");
            checks += &format!(
                "check_superclass_chain((const struct ClassLayout *[]){{{ancestor_layouts}NULL}});\n"
            );
            if has_exact_layout {
                oracle += &class.format_layout("fixed", &format!("sizeof({name})"));
                checks += &format!("check_same_layout(&{name}_loaded, &{name}_fixed);\n");
            }
            // A last `int : 0` looks like an `int : 3` that shares its byte with named bits.
            has_exact_layout &= class.public.last().is_none_or(|ivar| ivar.width != Some(0));
        }
    }
    let header = format!(
        "#include \"generated/ivars.h\"\n{}{interfaces}",
        types.source
    );
    Sources {
        library: format!("{header}{library}"),
        program: format!("{DIRECTIVES}{header}{program}int main(void) {{\n{checks}}}\n"),
        oracle: format!("// test: flags -fobjc-runtime=gcc\n{header}{oracle}"),
    }
}
