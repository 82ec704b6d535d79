//! Lists whose rows are found by typed ids, so that no id is used on the wrong list.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

/// The position of a row in a [`Table`].
pub trait Id: Copy {
    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares the id of one kind of row.
macro_rules! id {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $crate::domain::plans::solver::model::table::Id for $name {
            fn at(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use id;

/// Rows in the order in which they were added.
pub struct Table<I, T> {
    rows: Vec<T>,
    id: PhantomData<I>,
}

impl<I: Id, T> Table<I, T> {
    pub fn push(&mut self, row: T) -> I {
        self.rows.push(row);
        I::at(self.rows.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, T> {
        (0..self.rows.len()).map(I::at)
    }

    pub fn rows(&self) -> &[T] {
        &self.rows
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids().zip(&self.rows)
    }

    /// A table with the same ids, and one row made from each of these rows.
    pub fn map<U>(&self, make: impl FnMut(&T) -> U) -> Table<I, U> {
        Table {
            rows: self.rows.iter().map(make).collect(),
            id: PhantomData,
        }
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            id: PhantomData,
        }
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.rows[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.rows[id.index()]
    }
}

/// A table in which equal rows share one id.
pub struct Interner<I, T> {
    pub table: Table<I, T>,
    ids: HashMap<T, I>,
}

impl<I: Id, T: Clone + Eq + Hash> Interner<I, T> {
    pub fn id_of(&mut self, row: T) -> I {
        if let Some(id) = self.ids.get(&row) {
            return *id;
        }
        let id = self.table.push(row.clone());
        self.ids.insert(row, id);
        id
    }
}

impl<I: Id> Interner<I, String> {
    /// Like [`Self::id_of`], but a text that is known already is not copied.
    pub fn id_of_text(&mut self, text: &str) -> I {
        match self.ids.get(text) {
            Some(id) => *id,
            None => self.id_of(text.to_owned()),
        }
    }
}

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self {
            table: Table::default(),
            ids: HashMap::default(),
        }
    }
}
