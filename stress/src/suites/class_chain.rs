//! A fixture of classes in one inheritance chain, and the lookup paths that resolve their methods.

use std::ffi::CStr;

use crate::objc::{self, Class, Object, Sel};

/// The encoding of a method that takes no argument and returns nothing.
pub const VOID_METHOD_TYPES: &CStr = c"v16@0:8";

/// The encoding of a method that takes no argument and returns an object.
pub const OBJECT_METHOD_TYPES: &CStr = c"@16@0:8";

/// Instance methods or class methods.
#[derive(Clone, Copy, PartialEq)]
pub enum MethodKind {
    Instance,
    Class,
}

/// A receiver, and the class or metaclass in which its messages are looked up.
#[derive(Clone, Copy)]
pub struct Receiver {
    pub object: &'static Object,
    pub class: Class,
}

impl MethodKind {
    /// Initializes `class`, and returns a receiver for its methods of this kind.
    pub fn create_receiver(self, class: Class) -> Receiver {
        let (object, class) = match self {
            Self::Instance => (class.create_instance(), class),
            Self::Class => (class.as_object(), class.metaclass()),
        };
        // libobjc2's reflection finds no methods until the class has received a message.
        objc::objc_msg_lookup(object, Sel::from_name(c"wake"));
        Receiver { object, class }
    }
}

/// The lookup paths that a reader uses to resolve a method.
#[derive(Clone, Copy, PartialEq)]
pub enum LookupPaths {
    Sends,
    /// Sends, `super` sends and reflection, mixed.
    All,
}

impl Receiver {
    /// Calls the method for `sel` and returns its result. `random_bits` selects one of `paths`.
    #[inline]
    pub fn call_method(self, sel: Sel, paths: LookupPaths, random_bits: u64) -> usize {
        let Self { object, class } = self;
        if paths == LookupPaths::Sends {
            return object.send(sel);
        }
        match random_bits % 8 {
            0 => object.send_super(class, sel),
            1 => objc::class_getMethodImplementation(class, sel).0(object, sel),
            2 => objc::class_getInstanceMethod(class, sel).map_or(usize::MAX, |method| {
                objc::method_getImplementation(method).0(object, sel)
            }),
            _ => object.send(sel),
        }
    }
}

/// Four receivers that share the first one's methods.
pub struct ClassChain(pub [Receiver; 4]);

impl ClassChain {
    /// Creates a root class and three levels of subclasses.
    pub fn with_new_root(kind: MethodKind) -> Self {
        Self::with_parent(None, kind)
    }

    /// Creates a chain of four classes, the first of which is a subclass of `parent`.
    pub fn with_parent(mut parent: Option<Class>, kind: MethodKind) -> Self {
        Self([(); 4].map(|()| kind.create_receiver(*parent.insert(Class::new(parent)))))
    }

    /// Creates one root class with no subclass. All four receivers are the same.
    pub fn with_single_class(kind: MethodKind) -> Self {
        Self([kind.create_receiver(Class::new(None)); 4])
    }

    /// Returns the class or metaclass whose methods all the receivers inherit.
    pub fn base_class(&self) -> Class {
        self.0[0].class
    }

    /// Returns the receiver at `index` modulo 4.
    #[inline]
    pub fn select_receiver(&self, index: usize) -> Receiver {
        self.0[index % 4]
    }
}
