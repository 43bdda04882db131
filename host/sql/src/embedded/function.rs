//! Functions of Wadi's own, as DataFusion calls them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use wadi_engine::{Function, data_type};

use super::external;

type Returns = dyn Fn(&[DataType]) -> DataType + Send + Sync;
type Call = dyn Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync;

/// It takes any types, and is equal only to itself.
struct Pure {
    name: String,
    signature: Signature,
    returns: Box<Returns>,
    call: Arc<Call>,
}

pub(super) fn pure(
    name: &str,
    arguments: usize,
    returns: impl Fn(&[DataType]) -> DataType + Send + Sync + 'static,
    call: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
) -> ScalarUDF {
    let signature = match arguments {
        0 => Signature::nullary(Volatility::Immutable),
        _ => Signature::any(arguments, Volatility::Immutable),
    };
    Pure { name: name.to_owned(), signature, returns: Box::new(returns), call: Arc::new(call) }.into()
}

pub(super) fn constant(name: &str, value: ScalarValue) -> ScalarUDF {
    let ty = value.data_type();
    pure(name, 0, move |_| ty.clone(), move |_| value.to_array())
}

pub(super) fn node(function: Function) -> ScalarUDF {
    let (name, arguments, ty) =
        (function.name.clone(), function.parameters.len(), data_type(&function.returns));
    pure(&name, arguments, move |_| ty.clone(), move |arguments| function.call(arguments).map_err(external))
}

impl ScalarUDFImpl for Pure {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok((self.returns)(arguments))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let result = (self.call)(&ColumnarValue::values_to_arrays(&call.args)?)?;
        if call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_))) {
            return ScalarValue::try_from_array(&result, 0).map(ColumnarValue::Scalar);
        }
        Ok(ColumnarValue::Array(result))
    }
}

impl PartialEq for Pure {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.call, &other.call)
    }
}

impl Eq for Pure {}

impl Hash for Pure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Pure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
