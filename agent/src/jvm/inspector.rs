//! Reads any object's fields by name, with their types checked. It runs no Java code and takes no
//! Java lock, so what it reads may be changing. It is for the agent's own threads, being slow.

use std::sync::{Arc, Mutex};

use jni_bridge::{DeclaredField, Jni, Jvmti, Obj, Weak};

use crate::sync::locked;

const MOST_SHAPES: usize = 128;
const DEEPEST_HIERARCHY: usize = 24;

/// What the objects of one class have in common.
struct Shape {
    /// The class's name, and then those of its superclasses.
    lineage: Vec<String>,
    /// A superclass's first, so that the application cannot hide a field of the JDK's.
    fields: Vec<DeclaredField>,
}

pub struct Inspector {
    jvmti: Jvmti,
    /// The most recently used first. Only one thread takes the lock.
    shapes: Mutex<Vec<(Weak, Arc<Shape>)>>,
}

/// An object under inspection. Each one that it leads to takes a local reference.
#[derive(Clone)]
pub struct Instance<'j> {
    jni: Jni<'j>,
    inspector: &'j Inspector,
    pub object: Obj<'j>,
    shape: Arc<Shape>,
}

impl Inspector {
    pub fn new(jvmti: Jvmti) -> Self {
        Self {
            jvmti,
            shapes: Mutex::default(),
        }
    }

    pub fn inspect<'j>(&'j self, jni: Jni<'j>, object: Obj<'j>) -> Option<Instance<'j>> {
        let shape = jni.scope_with(object, |jni, object| self.shape_of(jni, object))?;
        Some(Instance {
            jni,
            inspector: self,
            object,
            shape,
        })
    }

    /// Runs `body` in a frame of its own, with room for this many references.
    pub fn within<T>(
        &self,
        jni: Jni<'_>,
        object: Obj<'_>,
        references: usize,
        body: impl FnOnce(Instance<'_>) -> Option<T> + Send,
    ) -> Option<T> {
        jni.scope_with(object, |jni, object| {
            jni.expect_references(references);
            body(self.inspect(jni, object)?)
        })
    }

    fn shape_of(&self, jni: Jni<'_>, object: Obj<'_>) -> Option<Arc<Shape>> {
        let (class, mut shapes) = (jni.class_of(object)?, locked(&self.shapes));
        if let Some(position) = shapes.iter().position(|(known, _)| known.is(jni, class)) {
            shapes[..=position].rotate_right(1);
        } else {
            let mut shape = Shape {
                lineage: Vec::new(),
                fields: Vec::new(),
            };
            for class in jni.lineage(object).take(DEEPEST_HIERARCHY) {
                shape.lineage.push(self.jvmti.class_name(class).ok()?);
                shape
                    .fields
                    .splice(..0, self.jvmti.instance_fields(class).ok()?);
            }
            shapes.truncate(MOST_SHAPES - 1);
            shapes.insert(0, (Weak::new(jni, class).ok()?, Arc::new(shape)));
        }
        Some(shapes[0].1.clone())
    }
}

impl<'j> Instance<'j> {
    /// Its class's name, and then those of the superclasses.
    pub fn lineage(&self) -> &[String] {
        &self.shape.lineage
    }

    /// Whether the name of its class, or of a superclass, ends like this.
    pub fn is(&self, class: &str) -> bool {
        self.lineage().iter().any(|name| name.ends_with(class))
    }

    pub fn is_same(&self, other: &Instance<'_>) -> bool {
        self.jni.is_same(self.object, other.object)
    }

    /// See [`Inspector::within`].
    pub fn within<T>(
        &self,
        references: usize,
        body: impl FnOnce(Instance<'_>) -> Option<T> + Send,
    ) -> Option<T> {
        self.inspector
            .within(self.jni, self.object, references, body)
    }

    fn field(&self, name: &str) -> Option<&DeclaredField> {
        self.shape.fields.iter().find(|field| field.name == name)
    }

    fn follow(&self, field: &DeclaredField) -> Option<Self> {
        field.signature.starts_with(['L', '[']).then_some(())?;
        // SAFETY: an object field of this object's class.
        let object = unsafe { self.jni.get_object(self.object, field.field) }?;
        self.inspector.inspect(self.jni, object)
    }

    /// The object in a field.
    pub fn get(&self, name: &str) -> Option<Self> {
        self.follow(self.field(name)?)
    }

    /// The objects in the fields whose type has one of these signatures.
    pub fn all_of_type<'s>(&'s self, signatures: &'s [&str]) -> impl Iterator<Item = Self> {
        let fields = self
            .shape
            .fields
            .iter()
            .filter(|field| signatures.contains(&&*field.signature));
        fields.filter_map(|field| self.follow(field))
    }

    /// The value of an `int` or `long` field.
    pub fn number(&self, name: &str) -> Option<i64> {
        let field = self.field(name)?;
        match &*field.signature {
            // SAFETY: an `int` field of this object's class.
            "I" => Some(unsafe { self.jni.get_int(self.object, field.field) }.into()),
            // SAFETY: a `long` field of this object's class.
            "J" => Some(unsafe { self.jni.get_long(self.object, field.field) }),
            _ => None,
        }
    }

    /// The length of an array of objects.
    pub fn length(&self) -> Option<usize> {
        let element = self.lineage().first()?.strip_suffix("[]")?;
        // SAFETY: it is an array. No primitive type has a package.
        element
            .contains('.')
            .then(|| unsafe { self.jni.array_length(self.object) })
    }

    /// An element of an array of objects.
    pub fn element(&self, index: usize) -> Option<Self> {
        (index < self.length()?).then_some(())?;
        // SAFETY: it is an array of objects.
        self.inspector.inspect(self.jni, unsafe {
            self.jni.array_element(self.object, index)
        }?)
    }

    /// This object and those that follow it through the field `link`.
    pub fn chain(self, link: &str) -> impl Iterator<Item = Self> {
        // A node that has left its queue may be linked to itself.
        std::iter::successors(Some(self), move |node| {
            node.get(link).filter(|next| !next.is_same(node))
        })
    }
}
