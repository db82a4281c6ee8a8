//! Macros and types that declare Foundation's classes, methods, functions and constants.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use once_cell::race::OnceBox;

use crate::ext::class::{CowCStr, lock_runtime};
use crate::{
    Class, ClassBuilder, ClassSymbol, Defined, Instance, Object, Protocol, Result, Retained,
};

/// A statically declared class whose instance state is a `T` (`()` for none); see `class!`.
pub struct ClassDeclaration<T> {
    symbol: &'static ClassSymbol,
    class: OnceLock<Defined<T>>,
}

impl<T: Send + Sync + 'static> ClassDeclaration<T> {
    pub const fn new(symbol: &'static ClassSymbol) -> Self {
        Self {
            symbol,
            class: OnceLock::new(),
        }
    }

    /// Creates and registers the class. `add_members` adds its methods and protocols.
    pub fn define_class(
        &self,
        superclass: impl Into<Option<Class>>,
        add_members: impl FnOnce(ClassBuilder<T>) -> ClassBuilder<T>,
    ) -> Result<()> {
        let builder = ClassBuilder::new_exported(self.symbol.name(), superclass.into());
        let class = add_members(builder).exported_as(self.symbol).register()?;
        self.class.get_or_init(|| class);
        Ok(())
    }

    /// Returns the typed class, which creates and initializes instances that have state.
    #[inline]
    pub fn get(&self) -> Defined<T> {
        self.class.get().copied().unwrap_or_else(|| self.get_slow())
    }

    #[cold]
    fn get_slow(&self) -> Defined<T> {
        super::initialize_foundation();
        *self
            .class
            .get()
            .expect("Foundation's initialization defines every declared class")
    }

    #[inline]
    pub fn class(&self) -> Class {
        *self.get()
    }

    /// Returns `true` if `class` is this class, and not a subclass.
    #[inline]
    pub fn is_exact_class(&self, class: Class) -> bool {
        std::ptr::addr_eq(Class::as_ptr(class), self.symbol)
    }
}

/// A process-wide shared instance of a class.
pub struct Singleton<T: Send + Sync + 'static>(OnceBox<Retained<Instance<T>>>);

impl<T: Send + Sync + 'static> Singleton<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub fn get_or_create(&self, class: &ClassDeclaration<T>, state: fn() -> T) -> &Instance<T> {
        let create = || {
            class
                .get()
                .create(state())
                .expect("creating a built-in singleton runs no user code")
        };
        self.0.get_or_init(|| Box::new(create()))
    }
}

impl<T: Default + Send + Sync + 'static> Singleton<T> {
    pub fn get_or_default(&self, class: &ClassDeclaration<T>) -> &Instance<T> {
        self.get_or_create(class, T::default)
    }

    pub fn get_retained(&self, class: &ClassDeclaration<T>) -> Result<Retained<Instance<T>>> {
        Ok(Retained::new(self.get_or_default(class)))
    }
}

/// Declares a class and its symbols: `class!(pub static NS_ERROR: Details = "NSError");`.
/// A class that literals refer to names its symbol instead: `= &CONSTANT_STRING_CLASS`.
macro_rules! class {
    ($(#[$doc:meta])* $vis:vis static $name:ident: $state:ty = &$symbol:path) => {
        $(#[$doc])*
        $vis static $name: $crate::foundation::declare::ClassDeclaration<$state> = $crate::foundation::declare::ClassDeclaration::new(&$symbol);
    };
    ($(#[$doc:meta])* $vis:vis static $name:ident: $state:ty = $text:literal) => {
        $(#[$doc])*
        $vis static $name: $crate::foundation::declare::ClassDeclaration<$state> = {
            $crate::export_class!(static SYMBOL = $text);
            $crate::foundation::declare::ClassDeclaration::new(&SYMBOL)
        };
    };
}

/// Adds methods to a [`ClassBuilder`]. A body may use `?` and `return`, as in a
/// function that returns a `Result`.
///
/// ```text
/// methods! { builder;
///     "-count" (receiver: &Instance<Items>) -> usize { receiver.len() }
///     "+arrayWithObject:" (class: Class, item: Retained) -> Retained { … }
///     "+arrayWithObjects:" (class: Class, ..arguments) -> Retained { … }
/// }
/// ```
///
/// Arguments are declared as [`Value`](crate::Value)s and passed borrowed: `item` is a `&Object`.
/// `..name` binds a [`VaList`](std::ffi::VaList) of the remaining arguments.
macro_rules! methods {
    ($builder:expr; $($name:literal $parameters:tt $(-> $result:ty)? $body:block)*) => {{
        #[allow(unused_parens, unreachable_code, clippy::double_parens, clippy::unit_arg, clippy::needless_question_mark, clippy::diverging_sub_expression)]
        let methods = const { &[$(methods!(@one $name $parameters ($($result)?) $body)),*] };
        $builder.export_methods(methods)
    }};
    (@one $name:literal ($this:tt: $receiver:ty, ..$list:ident) $result:tt $body:block) => {
        $crate::ext::export::ExportedMethod::new_variadic::<$receiver, $result, { $crate::ext::export::compute_family_index::<$result>($name) }, _>(
            $name,
            |$this, $list| Ok($body),
        )
    };
    (@one $name:literal ($this:tt: $receiver:ty $(, $argument:tt: $type:ty)* $(,)?) $result:tt $body:block) => {
        $crate::ext::export::ExportedMethod::new::<$receiver, ($($type),*), $result, { $crate::ext::export::compute_family_index::<$result>($name) }, _>(
            $name,
            |$this, ($($argument),*)| Ok($body),
        )
    };
}

/// Adds pairs of a factory method and an initializer. Their shared body evaluates to the value for
/// the type's `create_instance` and `initialize_instance`, or returns `Ok(None)` for nil.
macro_rules! constructors {
    ($builder:expr, $type:ty; $($factory:literal $initializer:literal ($($parameters:tt)*) $body:block)*) => {
        methods! { $builder; $(
            $factory (class: $crate::Class, $($parameters)*) -> Option<$crate::Retained> {
                Some(<$type>::create_instance(class, $body)?)
            }
            $initializer (receiver: &$crate::Object, $($parameters)*) -> Option<$crate::Retained> {
                Some(<$type>::initialize_instance(receiver, $body)?)
            }
        )* }
    };
}

/// Exports C functions, whose parameters and bodies are as in [`methods!`].
macro_rules! functions {
    ($(fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {
        $(functions!(@one $name $parameters ($($result)?) $body);)*
    };
    (@one $name:ident ($($argument:ident: $type:ty),* $(, $(..$list:ident)?)?) $result:tt $body:block) => {
        #[unsafe(no_mangle)]
        #[allow(unused_parens, clippy::unit_arg, clippy::needless_question_mark)]
        unsafe extern "C-unwind" fn $name($($argument: <$type as $crate::Value>::Abi,)* $($(mut $list: ...)?)?) -> <$result as $crate::Returned>::Abi {
            $crate::ext::export::run_c_function::<$result>(|| {
                // SAFETY: the C caller passes valid arguments of the declared types.
                $(let $argument = unsafe { <$type as $crate::Value>::lift($argument) }?;)*
                $($(let $list = &mut $list;)?)?
                Ok($body)
            })
        }
    };
}

crate::export_class!(pub static CONSTANT_STRING_CLASS = "NSConstantString");

/// A string literal in clang's memory layout.
#[repr(C)]
pub struct Literal {
    isa: &'static ClassSymbol,
    /// 0 for ASCII, 2 for UTF-16.
    pub encoding: u32,
    /// Length in UTF-16 code units.
    pub length: u32,
    pub size: u32,
    /// Cached hash, or zero if it has not been computed.
    pub hash: AtomicU32,
    /// The NUL-terminated characters.
    pub data: *const c_char,
}

// SAFETY: the characters at `data` are immutable, and `hash` is atomic.
unsafe impl Sync for Literal {}

impl Literal {
    pub const fn new(text: &'static CStr) -> Self {
        assert!(text.to_bytes().is_ascii());
        let length = text.count_bytes() as u32;
        Self {
            isa: &CONSTANT_STRING_CLASS,
            encoding: 0,
            length,
            size: length,
            hash: AtomicU32::new(0),
            data: text.as_ptr(),
        }
    }

    pub fn object(&'static self) -> &'static Object {
        let address = std::ptr::from_ref(self).cast_mut().cast();
        // SAFETY: a `'static` `Literal` has an object's layout and is never deallocated.
        unsafe { Object::from_ptr(address).unwrap_unchecked() }
    }
}

/// Exports `NSString *const` variables: `constants! { pub NSKeyValueChangeNewKey = c"new"; }`.
macro_rules! constants {
    ($($vis:vis $name:ident = $text:literal;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(non_upper_case_globals)]
        $vis static $name: &$crate::foundation::declare::Literal = {
            static LITERAL: $crate::foundation::declare::Literal = $crate::foundation::declare::Literal::new($text);
            &LITERAL
        };
    )*};
}

/// Registers and returns the Foundation protocol `name`. The first image that uses the protocol
/// supplies its method declarations.
pub fn intern_protocol(name: &'static CStr) -> &'static Protocol {
    let mut writer = lock_runtime();
    let (protocol, _) = writer.intern_protocol(CowCStr::Borrowed(name));
    writer.register_protocol(protocol);
    protocol
}
