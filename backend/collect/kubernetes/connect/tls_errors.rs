//! Explains a failed TLS handshake with a cluster, and says which field of the kubeconfig mends it.

use std::error::Error;
use std::io;

use rustls::AlertDescription::{
    BadCertificate, CertificateExpired, CertificateRequired, UnknownCA,
};
use rustls::CertificateError;

use crate::collect::kubernetes::connect::tls::is_marked_as_authority;

/// Looks through the causes of an error. Returns `None` unless TLS is why the request failed.
pub fn explain(error: &(dyn Error + 'static)) -> Option<&'static str> {
    if let Some(tls_error) = error.downcast_ref::<rustls::Error>() {
        return explain_handshake(tls_error);
    }
    // The `source` of an I/O error skips the error that it wraps.
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => explain(wrapper.get_ref()?),
        None => explain(error.source()?),
    }
}

fn explain_handshake(error: &rustls::Error) -> Option<&'static str> {
    let explanation = match error {
        rustls::Error::InvalidCertificate(why) => explain_certificate(why),
        rustls::Error::AlertReceived(
            BadCertificate | CertificateExpired | CertificateRequired | UnknownCA,
        ) => {
            "The server wants a client certificate that it trusts. \
             Renew the kubeconfig's `client-certificate`."
        }
        rustls::Error::InvalidMessage(_) => {
            "The server does not speak TLS. \
             Check the scheme and the port in the kubeconfig's `server`."
        }
        _ => return None,
    };
    Some(explanation)
}

fn explain_certificate(why: &CertificateError) -> &'static str {
    match why {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "The server's certificate is not signed by an authority that the kubeconfig trusts, \
             or that authority has expired. \
             Put the cluster's present one into `certificate-authority-data`."
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "The server's certificate is for another name. \
             Use one of its names in `server` or in `tls-server-name`."
        }
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
            "The server's certificate has expired. Renew it, or check this machine's clock."
        }
        CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
            "The server's certificate is not valid yet. \
             Check the clocks of this machine and of the cluster."
        }
        _ if is_marked_as_authority(why) => {
            "The server's certificate is marked as an authority, \
             and the kubeconfig does not name it. \
             Put that very certificate into `certificate-authority-data`."
        }
        _ => {
            "The server's certificate is not fit for a server. \
             Issue it anew, for server authentication."
        }
    }
}
