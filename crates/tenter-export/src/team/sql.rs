//! Statements that work through a connection pooler, and in a database of any encoding.
//!
//! A pooler may hand each transaction to another server process, so all work happens within one
//! transaction and no statement is prepared under a name.

use std::fmt::Display;

use postgres::row::RowIndex;
use postgres::types::{FromSqlOwned, ToSql, Type};
use postgres::{Client, IsolationLevel, Transaction};

use super::encoding::Encoding;
use crate::Error;

/// One transaction.
pub(super) struct Sql<'c> {
    transaction: Transaction<'c>,
    encoding: Encoding,
}

/// One row of an answer.
pub(super) struct Row {
    fields: postgres::Row,
    encoding: Encoding,
}

impl<'c> Sql<'c> {
    pub(super) fn begin(client: &'c mut Client, encoding: Encoding) -> Result<Self, Error> {
        // Whatever the server's default, a statement sees what was committed while it waited.
        let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted);
        Ok(Self { transaction: transaction.start()?, encoding })
    }

    pub(super) fn commit(self) -> Result<(), Error> {
        Ok(self.transaction.commit()?)
    }

    pub(super) fn query(
        &mut self,
        statement: &str,
        parameters: &[&dyn Parameter],
    ) -> Result<Vec<Row>, Error> {
        let encoding = self.encoding;
        let values = parameters.iter().map(|parameter| parameter.encode(encoding));
        let values: Vec<_> = values.collect();
        let values: Vec<_> = values.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
        let rows = self.transaction.query_typed(statement, &values)?;
        Ok(rows.into_iter().map(|fields| Row { fields, encoding }).collect())
    }

    pub(super) fn query_one(
        &mut self,
        statement: &str,
        parameters: &[&dyn Parameter],
    ) -> Result<Row, Error> {
        let missing = || Error::Refused(format!("PostgreSQL has no row for `{statement}`"));
        self.query(statement, parameters)?.pop().ok_or_else(missing)
    }

    pub(super) fn execute(
        &mut self,
        statement: &str,
        parameters: &[&dyn Parameter],
    ) -> Result<(), Error> {
        self.query(statement, parameters).map(drop)
    }

    /// Runs several statements that take no parameters.
    pub(super) fn batch(&mut self, statements: &str) -> Result<(), Error> {
        Ok(self.transaction.batch_execute(statements)?)
    }
}

impl Row {
    pub(super) fn get<T: Field>(&self, column: impl RowIndex + Display) -> Result<T, Error> {
        Ok(self.fields.try_get::<_, T>(column)?.decode(self.encoding))
    }
}

/// A value for `$1`, which brings its SQL type.
pub(super) trait Parameter {
    fn encode(&self, encoding: Encoding) -> (Box<dyn ToSql + Sync>, Type);
}

/// A value that can be a parameter, alone or in an array.
pub(super) trait Scalar {
    type Encoded: ToSql + Sync + 'static;
    const TYPE: Type;
    const ARRAY: Type;

    fn encoded(&self, encoding: Encoding) -> Self::Encoded;
}

/// A value that a row can hold.
pub(super) trait Field: FromSqlOwned {
    fn decode(self, _: Encoding) -> Self {
        self
    }
}

impl<T: Scalar> Parameter for T {
    fn encode(&self, encoding: Encoding) -> (Box<dyn ToSql + Sync>, Type) {
        (Box::new(self.encoded(encoding)), T::TYPE)
    }
}

impl<T: Scalar> Parameter for Vec<T> {
    fn encode(&self, encoding: Encoding) -> (Box<dyn ToSql + Sync>, Type) {
        (Box::new(Vec::from_iter(self.iter().map(|item| item.encoded(encoding)))), T::ARRAY)
    }
}

macro_rules! scalars {
    ($($rust:ty => $encoded:ty, $sql:ident, $array:ident, $encode:expr;)*) => {$(
        impl Scalar for $rust {
            type Encoded = $encoded;
            const TYPE: Type = Type::$sql;
            const ARRAY: Type = Type::$array;

            fn encoded(&self, encoding: Encoding) -> $encoded {
                let encode: fn(Encoding, &Self) -> $encoded = $encode;
                encode(encoding, self)
            }
        }
    )*};
}

scalars! {
    str => String, TEXT, TEXT_ARRAY, Encoding::escape;
    String => String, TEXT, TEXT_ARRAY, |encoding, text| encoding.escape(text);
    i64 => i64, INT8, INT8_ARRAY, |_, value| *value;
    i32 => i32, INT4, INT4_ARRAY, |_, value| *value;
    f64 => f64, FLOAT8, FLOAT8_ARRAY, |_, value| *value;
    [u8] => Vec<u8>, BYTEA, BYTEA_ARRAY, |_, bytes| bytes.to_vec();
    bool => bool, BOOL, BOOL_ARRAY, |_, value| *value;
}

impl<T: Scalar + ?Sized> Scalar for &T {
    type Encoded = T::Encoded;
    const TYPE: Type = T::TYPE;
    const ARRAY: Type = T::ARRAY;

    fn encoded(&self, encoding: Encoding) -> Self::Encoded {
        T::encoded(self, encoding)
    }
}

impl<T: Scalar> Scalar for Option<T> {
    type Encoded = Option<T::Encoded>;
    const TYPE: Type = T::TYPE;
    const ARRAY: Type = T::ARRAY;

    fn encoded(&self, encoding: Encoding) -> Self::Encoded {
        self.as_ref().map(|value| value.encoded(encoding))
    }
}

impl Field for i64 {}
impl Field for i32 {}
impl Field for f64 {}
impl Field for bool {}
impl Field for Vec<u8> {}

impl Field for String {
    fn decode(self, encoding: Encoding) -> Self {
        encoding.unescape(self)
    }
}

impl<T: Field> Field for Option<T> {
    fn decode(self, encoding: Encoding) -> Self {
        self.map(|value| value.decode(encoding))
    }
}

impl<T: Field> Field for Vec<T> {
    fn decode(self, encoding: Encoding) -> Self {
        self.into_iter().map(|value| value.decode(encoding)).collect()
    }
}
