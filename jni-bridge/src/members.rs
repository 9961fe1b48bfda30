//! Fields and methods of Java classes.
//!
//! JNI checks no types, so every use is `unsafe`: the receiver must be an instance of the class in
//! which the member was found, the member must have the type asked for, and the arguments must fit.
//! Members are meant for boot classes, which are never unloaded.

use std::ffi::CStr;
use std::ptr::NonNull;

use jni::sys::{_jfieldID, _jmethodID, jvalue};

use crate::env::{jni_call, raw_or_null};
use crate::{Error, Jni, Obj, Result};

/// A field.
#[derive(Clone, Copy)]
pub struct Field(NonNull<_jfieldID>);

/// A method or constructor.
#[derive(Clone, Copy)]
pub struct Method(NonNull<_jmethodID>);

// SAFETY: ids are valid on every thread.
unsafe impl Send for Field {}
// SAFETY: as above.
unsafe impl Sync for Field {}
// SAFETY: as above.
unsafe impl Send for Method {}
// SAFETY: as above.
unsafe impl Sync for Method {}

/// An argument of a Java call.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Arg<'a> {
    Object(Option<Obj<'a>>),
    Int(i32),
    Long(i64),
    Bool(bool),
}

fn values(arguments: &[Arg<'_>]) -> Vec<jvalue> {
    let value = |argument: &Arg<'_>| match *argument {
        Arg::Object(object) => jvalue {
            l: raw_or_null(object),
        },
        Arg::Int(i) => jvalue { i },
        Arg::Long(j) => jvalue { j },
        Arg::Bool(z) => jvalue { z },
    };
    arguments.iter().map(value).collect()
}

impl Field {
    /// The id's bits.
    pub fn bits(self) -> usize {
        self.0.as_ptr() as usize
    }
}

macro_rules! finder {
    ($(#[$doc:meta])* $name:ident, $function:ident, $member:ident) => {
        $(#[$doc])*
        ///
        /// # Safety
        /// `class` is a `Class`.
        pub unsafe fn $name(self, class: Obj<'_>, name: &CStr, signature: &CStr) -> Result<$member> {
            // SAFETY: the caller's promise, and both strings are terminated.
            let id = unsafe { jni_call!(self, $function, class.as_raw(), name.as_ptr(), signature.as_ptr()) };
            NonNull::new(id).map($member).ok_or_else(|| {
                self.clear_exception();
                Error::missing(name)
            })
        }
    };
}

macro_rules! getter {
    ($(#[$doc:meta])* $name:ident, $function:ident, $value:ty) => {
        $(#[$doc])*
        ///
        /// # Safety
        /// See the module.
        #[inline]
        pub unsafe fn $name(self, object: Obj<'_>, field: Field) -> $value {
            // SAFETY: the caller's promise.
            unsafe { jni_call!(self, $function, object.as_raw(), field.0.as_ptr()) }
        }
    };
}

macro_rules! caller {
    ($(#[$doc:meta])* $name:ident, $function:ident, $value:ty, |$jni:ident, $raw:pat_param| $convert:expr) => {
        $(#[$doc])*
        ///
        /// # Safety
        /// See the module.
        pub unsafe fn $name(self, receiver: Obj<'_>, method: Method, arguments: &[Arg<'_>]) -> Result<$value> {
            let (values, $jni) = (values(arguments), self);
            // SAFETY: the caller's promise.
            let $raw = unsafe { jni_call!(self, $function, receiver.as_raw(), method.0.as_ptr(), values.as_ptr()) };
            if self.clear_exception() { Err(Error::Threw(stringify!($function))) } else { Ok($convert) }
        }
    };
}

impl<'a> Jni<'a> {
    finder!(
        /// Finds an instance field.
        field, GetFieldID, Field
    );
    finder!(
        /// Finds a static field.
        static_field, GetStaticFieldID, Field
    );
    finder!(
        /// Finds an instance method or a constructor.
        method, GetMethodID, Method
    );
    finder!(
        /// Finds a static method.
        static_method, GetStaticMethodID, Method
    );

    getter!(
        /// Reads a `long` field.
        get_long, GetLongField, i64
    );
    getter!(
        /// Reads an `int` field.
        get_int, GetIntField, i32
    );
    getter!(
        /// Reads a static `int` field of the class `object`.
        get_static_int, GetStaticIntField, i32
    );
    getter!(
        /// Reads a `boolean` field.
        get_bool, GetBooleanField, bool
    );

    caller!(
        /// Calls an instance method that returns an object.
        call_object, CallObjectMethodA, Option<Obj<'a>>, |jni, raw| jni.adopt(raw)
    );
    caller!(
        /// Calls an instance method that returns a `long`.
        call_long, CallLongMethodA, i64, |_jni, raw| raw
    );
    caller!(
        /// Calls an instance method that returns a `boolean`.
        call_bool, CallBooleanMethodA, bool, |_jni, raw| raw
    );
    caller!(
        /// Calls an instance method that returns an `int`.
        call_int, CallIntMethodA, i32, |_jni, raw| raw
    );
    caller!(
        /// Calls an instance method that returns nothing.
        call_void, CallVoidMethodA, (), |_jni, ()| ()
    );
    caller!(
        /// Calls a static method of the class `receiver` that returns an object.
        call_static_object, CallStaticObjectMethodA, Option<Obj<'a>>, |jni, raw| jni.adopt(raw)
    );
    caller!(
        /// Calls a static method of the class `receiver` that returns a `boolean`.
        call_static_bool, CallStaticBooleanMethodA, bool, |_jni, raw| raw
    );
    caller!(
        /// Calls a static method of the class `receiver` that returns nothing.
        call_static_void, CallStaticVoidMethodA, (), |_jni, ()| ()
    );
    caller!(
        /// Makes an instance of the class `receiver`.
        new_object, NewObjectA, Option<Obj<'a>>, |jni, raw| jni.adopt(raw)
    );

    /// Reads a field that holds an object.
    ///
    /// # Safety
    /// See the module.
    #[inline]
    pub unsafe fn get_object(self, object: Obj<'_>, field: Field) -> Option<Obj<'a>> {
        // SAFETY: the caller's promise.
        self.adopt(unsafe { jni_call!(self, GetObjectField, object.as_raw(), field.0.as_ptr()) })
    }

    /// Reads a static field that holds an object.
    ///
    /// # Safety
    /// See the module.
    pub unsafe fn get_static_object(self, class: Obj<'_>, field: Field) -> Option<Obj<'a>> {
        let (class, field) = (class.as_raw(), field.0.as_ptr());
        // SAFETY: the caller's promise.
        self.adopt(unsafe { jni_call!(self, GetStaticObjectField, class, field) })
    }

    /// Writes a static `boolean` field.
    ///
    /// # Safety
    /// See the module.
    pub unsafe fn set_static_bool(self, class: Obj<'_>, field: Field, value: bool) {
        // SAFETY: the caller's promise.
        unsafe {
            jni_call!(
                self,
                SetStaticBooleanField,
                class.as_raw(),
                field.0.as_ptr(),
                value
            )
        }
    }
}
