//! HotSpot's `Method`, and the `jmethodID` by which JVMTI knows it.
//!
//! An id is an address up to JDK 25 and a counter later, so it leads nowhere. But each class lists
//! the ids of its methods. All is read through [`Peek`], and may be used in a signal handler.

use crate::{Peek, Tables, Unsupported};

/// The layout of methods in this JVM.
pub(crate) struct Methods {
    constant_part: usize,
    /// The size of that part, which the bytecode follows.
    code: usize,
    number: usize,
    pool: usize,
    class: usize,
    ids: usize,
}

impl Methods {
    pub fn new(tables: &Tables) -> Result<Self, Unsupported> {
        Ok(Self {
            constant_part: tables.get(&["Method::_constMethod"])?,
            code: tables.get(&["ConstMethod"])?,
            number: tables.get(&["ConstMethod::_method_idnum"])?,
            pool: tables.get(&["ConstMethod::_constants"])?,
            class: tables.get(&["ConstantPool::_pool_holder"])?,
            ids: tables.get(&["InstanceKlass::_methods_jmethod_ids"])?,
        })
    }

    /// The index of the method's bytecode at `pointer`.
    pub fn bci(&self, peek: &Peek, method: usize, pointer: usize) -> Option<i32> {
        let constant = peek.word(method.checked_add(self.constant_part)?)?;
        i32::try_from(pointer.checked_sub(constant)?.checked_sub(self.code)?).ok()
    }

    /// The id of the method at this address, if it has one.
    pub fn id(&self, peek: &Peek, method: usize) -> Option<usize> {
        let field = |object: usize, offset| peek.word(object.checked_add(offset)?);
        let constant = field(method, self.constant_part)?;
        let number = u16::from_ne_bytes(peek.bytes(constant.checked_add(self.number)?)?);
        let ids = field(field(field(constant, self.pool)?, self.class)?, self.ids)?;
        // The list begins with its length.
        (usize::from(number) < peek.word(ids)?).then_some(())?;
        field(ids, (usize::from(number) + 1) * size_of::<usize>()).filter(|&id| id != 0)
    }
}
